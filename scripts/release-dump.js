// Writes test/releases/VERSION.sql: a small database as this release leaves it, which later releases must carry on from.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createClient, migrate, startWorker } from "../dist/index.js";
import { waitForTurns } from "../dist/testing/index.js";
import { readContents } from "../test/releases/contents.js";
import { disposableSettings, startCluster } from "../test/support/cluster.js";
import { text } from "../test/support/world.js";

const { version } = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));

const appSchema = `
  create table public.refunds (tenant_id text);
  create function public.refund(input jsonb, context jsonb) returns jsonb language sql security definer
    as $$ insert into public.refunds values (context ->> 'tenantId') returning '"refunded"'::jsonb $$;
  revoke execute on function public.refund from public;
  select from yoke.tool_define('refund', 'Refunds the order', handler => 'public.refund',
    approval => true, approval_timeout => '100 years');
  create table public.expected (contents jsonb)`;

async function populate(yoke, databaseUrl) {
  const settled = () => waitForTurns({ databaseUrl });

  async function open(tenantId, key) {
    const { conversations, agents } = yoke.tenant(tenantId);
    const { id } = await conversations.create({ key });
    const agent = await agents.create("support", { model: "demo", tools: ["refund"] });
    const person = await conversations.createActor({ key: "user-1", metadata: { name: "Zoë" } });
    await conversations.addParticipant(id, agent.id);
    const author = await conversations.addParticipant(id, person.id);
    async function say(body, branchId) {
      const message = await conversations.postMessage(id, body, { authorParticipantId: author.id, branchId });
      await settled();
      return message;
    }
    return { id, agentId: agent.id, say };
  }

  await yoke.stream.subscribe("audit", { types: ["agent.turn.completed"] });
  const [acme, globex] = [yoke.tenant("acme"), yoke.tenant("globex")];

  const order = await open("acme", "order");
  const first = await order.say(text("Where is my parcel?", { clientMsgId: "first" }));
  await order.say(text("It holds a kettle."));
  await acme.agents.compact(order.id, order.agentId);
  await settled();
  const branch = await acme.conversations.createBranch(order.id, first.id);
  await order.say(text("What if I collect it?"), branch.id);
  await order.say(text("I want a refund."));

  const receipt = await open("globex", "receipt");
  const sha256 = createHash("sha256").update("paid").digest("hex");
  const blob = await globex.blobs.register({ mimeType: "text/plain", sizeBytes: 4, sha256, storageKey: "receipt.txt" });
  await receipt.say({ parts: [{ type: "file", blobId: blob.id, caption: "My receipt" }] });
  await globex.conversations.eraseMessage((await receipt.say(text("Forget this."))).id);
  await globex.agents.schedule(receipt.id, receipt.agentId, "Send the yearly statement.", { cron: "0 9 1 1 *" });
  await settled();
}

/** Lines that name this build of PostgreSQL, change with each dump, or set what older servers do not know. */
const unportable = /^(-- Dumped (from|by) |\\(un)?restrict |SET transaction_timeout ).*\n/gm;

const cluster = await startCluster(null, { settings: { ...disposableSettings, timezone: "UTC" } });
const databaseUrl = cluster.url;
const run = (command, args, input) =>
  execFileSync(join(cluster.bin, command), [...args, databaseUrl], { input, encoding: "utf8", maxBuffer: 2 ** 26 });
const psql = (input) => run("psql", ["-Xq", "-v", "ON_ERROR_STOP=1"], input);
const yoke = createClient({ databaseUrl });
try {
  await migrate({ databaseUrl });
  psql(appSchema);
  const worker = await startWorker({ databaseUrl, config: {}, env: {} });
  await populate(yoke, databaseUrl).finally(() => worker.stop());
  const contents = await readContents(yoke, ["acme", "globex"]);
  psql(`insert into public.expected values ($json$${JSON.stringify(contents)}$json$)`);

  const path = `test/releases/${version}.sql`;
  writeFileSync(new URL(`../${path}`, import.meta.url), run("pg_dump", ["--no-owner"]).replace(unportable, ""));
  console.log(`Wrote ${path}`);
} finally {
  await yoke.close();
  await cluster.stop();
}
