import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import t from "tap";
import { promptText } from "../support/strict-model.js";
import { until } from "../support/until.js";
import { createWorld, latch, text } from "../support/world.js";
import { words } from "./misbehaviours.js";

const branchOf = async (forum, message) => (await forum.conversations.createBranch(forum.id, message.id)).id;

t.test("branches hold their history's text once, in the tables and in a worker", async (t) => {
  setFlagsFromString("--expose-gc");
  const collectGarbage = runInNewContext("gc");
  const world = await createWorld(t);
  const forum = await world.forum();
  let last;
  for (let count = 0; count < 10; count++) last = await forum.say(words(200_000 + count), { type: "note" });
  const release = latch();
  const lengths = [];
  function model({ messages }) {
    lengths.push(messages.reduce((sum, { body }) => sum + body.parts[0].text.length, 0));
    return release;
  }
  await world.worker({ agents: { agent: { model, contextTokens: 10_000_000 } } });
  await world.settled();
  async function sizes() {
    collectGarbage();
    const { bytes } = await world.db.one("select pg_total_relation_size('yoke.messages')::int as bytes");
    return { table: bytes, heap: process.memoryUsage().heapUsed };
  }

  const before = await sizes();
  for (let count = 0; count < 15; count++) await forum.say("Well?", { branchId: await branchOf(forum, last) });
  await until(() => lengths.length === 15);
  const after = await sizes();
  t.same(new Set(lengths), new Set([2_000_050]), "every branch's model reads all of it");
  t.ok(after.table - before.table < 1_000_000, `the table grew by ${after.table - before.table} bytes`);
  t.ok(after.heap - before.heap < 12_000_000, `the heap grew by ${after.heap - before.heap} bytes`);
  release.resolve(text("done"));
});

t.test("an abridged copy reads whole, also after a compaction, until it is erased", async (t) => {
  const world = await createWorld(t);
  const { db } = world;
  const requests = [];
  async function model(request) {
    requests.push(request);
    return text(request.purpose === "summary" ? "A summary" : "Noted");
  }
  await world.worker({ agents: { agent: { model } } });
  const forum = await world.forum();
  for (let count = 0; count < 3; count++) await forum.ask(words(3000));
  const secret = `secret ${words(900)} ending`;
  const posted = await forum.say(secret);
  await world.settled();
  const branchId = await branchOf(forum, posted);
  const seesSecret = async () =>
    (await forum.ask("Well?", { branchId })) && promptText(requests.at(-1)).includes(secret);
  const copies = () =>
    db.query(
      `select m.conversation_id, m.body from yoke.messages m join yoke.monologues o on o.id = m.conversation_id
       where o.branch_id = $1 and m.body #>> '{meta,sourceMessageId}' = $2 order by m.id`,
      [branchId, posted.id],
    );

  t.ok(await seesSecret());
  const [copy] = await copies();
  t.match(copy.body.parts, [{ text: /^secret .{73}\[\.{3} abridged\]$/ }]);
  const viewer = forum.agent.actorId;
  const search = "select body from yoke.conversation_search('acme', $1, 'ending', $2)";
  t.match(await db.query(search, [viewer, copy.conversation_id]), [{ body: { parts: [{ text: secret }] } }]);

  await world.settled();
  await db.query("select yoke_private.chore_request($1, 'compaction')", [copy.conversation_id]);
  await until(async () => (await copies()).length === 2);
  t.ok(await seesSecret(), "it was carried over");

  await forum.conversations.eraseMessage(posted.id);
  requests.length = 0;
  await forum.ask("Well?", { branchId });
  t.notMatch(requests.map(promptText).join(), /secret|ending/);
  t.same(await db.query("select from yoke.messages where in_monologue and body::text ~ 'secret w|ending'"), []);
});
