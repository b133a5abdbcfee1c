// Each dump here was written by scripts/release-dump.js, with what the API then showed in the table `expected`.
import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import t from "tap";
import { migrate, textOf } from "../../dist/index.js";
import { waitForTurns } from "../../dist/testing/index.js";
import { checkout } from "../support/cli.js";
import { disposableSettings, startCluster } from "../support/cluster.js";
import { postgresBin, program } from "../support/programs.js";
import { createWorld, text } from "../support/world.js";
import { readContents } from "./contents.js";

const folder = join(checkout, "test/releases");
const dumps = readdirSync(folder).filter((name) => name.endsWith(".sql"));

async function carryOn(t, dump, server) {
  const world = await createWorld(t, { migrated: false, server });
  const { db, yoke } = world;
  const restore = ["-Xq", "-v", "ON_ERROR_STOP=1", "--single-transaction", "-f", join(folder, dump), db.url];
  await promisify(execFile)(join(postgresBin(), "psql"), restore);
  await migrate({ databaseUrl: db.url });

  const { contents } = await db.one("select contents from expected");
  t.hasStrict(await readContents(yoke, Object.keys(contents)), contents, "the API shows all that it showed");

  const [acme, globex] = [yoke.tenant("acme"), yoke.tenant("globex")];
  const [{ order }, { receipt }] = [contents.acme.forums, contents.globex.forums];
  t.match(order.monologues, [{}, {}, {}], "there is a compacted monologue, its successor and a branch's");
  t.ok(receipt.messages.some(({ erasedAt }) => erasedAt));
  t.match(receipt.schedules, [{ cron: "0 9 1 1 *" }]);
  t.match(await globex.blobs.get(receipt.messages[0].body.parts[0].blobId), { storageKey: "receipt.txt" });
  t.equal((await yoke.stream.pull("audit")).length, 5, "the subscription has kept its queue");

  const [question] = order.messages;
  const author = order.participants.find(({ id }) => id === question.authorParticipantId);
  const post = (body) => acme.conversations.postMessage(order.id, body, { authorParticipantId: author.id });
  t.equal((await post(question.body)).id, question.id, "a repeated post is still known");
  t.match(await acme.conversations.search("parcel", { viewerActorId: author.actorId }), [{ conversationId: order.id }]);

  await world.worker({});
  await acme.tools.approve(order.approvals[0].id, { decidedBy: "user-7" });
  await waitForTurns({ databaseUrl: db.url });
  await post(text("Thank you."));
  await waitForTurns({ databaseUrl: db.url });
  const news = await acme.conversations.transcript(order.id, { afterSeq: order.messages.at(-1).seq });
  t.match(
    news.map(({ body }) => textOf(body)),
    ["The tool answered: refunded", "Thank you.", 'You said: "Thank you."'],
    "the waiting turn ends, and the next one runs",
  );
  t.same(await db.query("select tenant_id from refunds"), [{ tenant_id: "acme" }]);
}

t.test("the first release has its dump", async (t) => t.ok(dumps.includes("0.1.0.sql")));

for (const dump of dumps) {
  t.test(`${dump} is restored, migrated and carried on`, (t) => carryOn(t, dump));

  const { path, skip } = program("postgres18");
  t.test(`${dump} is carried on by PostgreSQL 18`, { skip }, async (t) => {
    const cluster = await startCluster(t, { bin: dirname(path), settings: disposableSettings });
    await carryOn(t, dump, cluster.url);
  });
}
