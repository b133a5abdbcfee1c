import { once } from "node:events";
import { createServer } from "node:http";
import { fileURLToPath } from "node:url";
import t from "tap";
import { MemoryBudget } from "../../dist/actors/turn/memory-budget.js";
import { spawnYoke } from "../support/cli.js";
import { until } from "../support/until.js";
import { createWorld, text } from "../support/world.js";
import { toolsSql } from "./agents.js";
import { words } from "./misbehaviours.js";

t.setTimeout(300_000);
const configFile = fileURLToPath(new URL("yoke.config.js", import.meta.url));

/** Runs a worker with a heap of 512 MB until the queue is empty, and checks that it lives and still answers. */
async function workOff(t, world, env) {
  await world.db.query(toolsSql);
  const { child } = spawnYoke(t, ["worker", "--config", configFile], {
    env: { DATABASE_URL: world.db.url, NODE_OPTIONS: "--max-old-space-size=512", YOKE_LOG_LEVEL: "silent", ...env },
  });
  const isDead = () => (child.exitCode ?? child.signalCode) !== null;
  const isOver = async () => isDead() || (await world.db.query("select from yoke.backlog")).length === 0;
  await until(isOver, { timeoutMs: 200_000, intervalMs: 100 });
  if (isDead()) throw new Error("The worker died");
  t.equal(await (await world.forum({ tenantId: "other", agents: ["obliging"] })).ask("look"), "Done");
  const outcomes = "select status, error, count(*)::int from yoke.turns where tenant_id = 'acme' group by 1, 2";
  return world.db.query(outcomes);
}

async function askOnBranches(forum, from, count, question) {
  for (let made = 0; made < count; made++) {
    await forum.say(question, { branchId: (await forum.conversations.createBranch(forum.id, from.id)).id });
  }
}

t.test("twelve 1 MB posts, then a question on each of 30 branches", async (t) => {
  const world = await createWorld(t);
  const forum = await world.forum({ agents: ["obliging"] });
  let last;
  // One character beyond Latin-1 doubles the size of a string.
  for (let count = 0; count < 12; count++) last = await forum.say(`€${words(1_000_000, 50)}`, { type: "note" });
  await askOnBranches(forum, last, 30, "Well?");
  t.same(await workOff(t, world), [{ status: "done", error: null, count: 30 }]);
});

t.test("model functions that stream for ever", async (t) => {
  const world = await createWorld(t);
  const forum = await world.forum({ agents: ["obliging"] });
  await askOnBranches(forum, await forum.say("root", { type: "note" }), 20, "endless");
  const outcomes = await workOff(t, world);
  t.ok(outcomes.every(({ status, error }) => status === "failed" && /went on writing|no room/.test(error)));
  t.match(outcomes.map(({ error }) => error).join(), /went on writing/);
});

t.test("a provider that streams text, reasoning or a call for ever", async (t) => {
  const filler = "€ and so on ".repeat(2000);
  const deltas = [
    { content: filler },
    { reasoning_content: filler },
    { tool_calls: [{ index: 0, id: "c", function: { name: "open", arguments: filler.repeat(10) } }] },
  ];
  let requests = 0;
  const provider = createServer(async (_, response) => {
    const event = `data: ${JSON.stringify({ choices: [{ delta: deltas[requests++ % deltas.length] }] })}\n\n`;
    response.writeHead(200, { "content-type": "text/event-stream" });
    const fill = () => {
      while (response.write(event));
    };
    response.on("drain", fill);
    fill();
  });
  await once(provider.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => provider.close().closeAllConnections());

  const world = await createWorld(t);
  for (let count = 0; count < 30; count++) {
    await (
      await world.forum({ agents: ["remote"], config: { model: "openai-compatible:endless", maxAttempts: 1 } })
    ).say("hello");
  }
  const env = { YOKE_OPENAI_COMPATIBLE_URL: `http://127.0.0.1:${provider.address().port}` };
  const outcomes = await workOff(t, world, env);
  t.same(
    outcomes.filter(({ status, error }) => status !== "failed" || !/went on writing|no room|of more than/.test(error)),
    [],
  );
  t.match(outcomes.map(({ error }) => error).join(), /went on writing|of more than/);
});

t.test("a step with 200 tool results of 1 MB", async (t) => {
  const world = await createWorld(t);
  await (await world.forum({ agents: ["obliging"] })).say("hoard");
  t.same(await workOff(t, world), [{ status: "done", error: null, count: 1 }]);
});

t.test("a forum whose metadata is 1 MB of empty objects, with 40 turns", async (t) => {
  const world = await createWorld(t);
  const forum = await world.forum({ agents: ["obliging"] });
  const metadata = { list: Array(250_000).fill({}) };
  await world.db.query("update yoke.conversations set metadata = $2 where id = $1", [forum.id, metadata]);
  await askOnBranches(forum, await forum.say("root", { type: "note" }), 40, "Well?");
  t.same(await workOff(t, world), [{ status: "done", error: null, count: 40 }]);
});

t.test("large metadata still reaches the model whole", async (t) => {
  const world = await createWorld(t);
  const model = async ({ context: { conversation, requester } }) =>
    text(`${conversation.metadata.notes.length} ${requester.metadata.notes.length}`);
  await world.worker({ agents: { agent: { model } } });
  const forum = await world.forum();
  await world.db.query("update yoke.conversations set metadata = $1", [{ notes: words(5000) }]);
  await forum.conversations.updateActor(forum.user.actor.id, { notes: "x".repeat(9000) });
  t.equal(await forum.ask("hello"), "5000 9000");
});

t.test("a model function that streams for ever, and ignores its signal, is stopped too", async (t) => {
  const world = await createWorld(t);
  async function model({ onText }) {
    for (;;) onText("and so on ");
  }
  await world.worker({ agents: { agent: { model, forward: "final" } } });
  const forum = await world.forum();
  t.match(await forum.ask("hello"), /^Sorry/);
  t.match(await forum.turns(), [{ error: /went on writing/ }]);
});

const { signal } = new AbortController();

t.test("a tenant that wants all the memory leaves room for another", async (t) => {
  const budget = new MemoryBudget(1000, 1000);
  const hogs = Array.from({ length: 20 }, () => budget.lease("hog"));
  const granted = [];
  for (const lease of hogs) void lease.hold("history", 100, signal).then(() => granted.push(lease));
  await new Promise(setImmediate);
  t.same(granted, hogs.slice(0, 6), "half of it, and one turn more");
  t.ok(budget.lease("other").holdIfFree("history", 200));

  for (const lease of hogs.slice(0, 6)) lease.close();
  await new Promise(setImmediate);
  t.same(granted, hogs.slice(0, 11), "those that waited follow in order");
});

t.test("turns that each hold a part of what they need all finish, within the budget and one turn", async (t) => {
  const budget = new MemoryBudget(1000, 1000);
  const leases = Array.from({ length: 60 }, (_, index) => budget.lease(`tenant ${index % 7}`));
  let peak = 0;
  await Promise.all(
    leases.map(async (lease, index) => {
      for (let bytes = 50; bytes <= 100 + 20 * index; bytes += 50) {
        await lease.hold("history", bytes, signal);
        peak = Math.max(
          peak,
          leases.reduce((sum, other) => sum + other.held("history"), 0),
        );
        await new Promise(setImmediate);
      }
      lease.close();
    }),
  );
  t.ok(peak >= 1250 && peak <= 1000 + 1250, `${peak} at most`);
});
