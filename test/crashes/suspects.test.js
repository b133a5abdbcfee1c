import t from "tap";
import { until } from "../support/until.js";
import { call, createWorld, latch, text } from "../support/world.js";

/** Forums with a queued turn each, as if its worker had died that many times. */
async function suspects(world, crashCounts, company = 1) {
  const forums = [];
  for (const crashes of crashCounts) {
    const forum = await world.forum();
    await forum.say("hello");
    await world.db.query("select yoke_private.outbox_drain('ingestion', 10, '{}', false, null)");
    const suspecting = "update yoke_private.live_turns set crashes = $1, company = $2 where crashes = 0";
    await world.db.query(suspecting, [crashes, company]);
    forums.push(forum);
  }
  return forums;
}

for (const [crashes, atOnce] of [
  [2, 10],
  [4, 1],
]) {
  t.test(
    `a worker runs ${atOnce} of the turns that have seen ${crashes} crashes at once, and others beside them`,
    async (t) => {
      const world = await createWorld(t);
      const forums = await suspects(world, Array(12).fill(crashes), atOnce);
      const released = latch();
      let running = 0;
      async function model() {
        running++;
        return released;
      }
      await world.worker({ agents: { agent: { model }, demo: { model: "demo" } } });
      await until(() => running >= atOnce);
      t.match(await (await world.forum({ agents: ["demo"] })).ask("fresh"), /fresh/);
      t.equal(running, atOnce);
      const apart = await world.db.query("select from yoke.suspects where is_apart and worker_id is not null");
      t.equal(apart.length, atOnce === 1 ? 1 : 0);
      released.resolve(text("done"));
      await world.settled();
      for (const forum of forums) t.same(await forum.texts(), ["hello", "done"]);
    },
  );
}

t.test("a tool's result clears a turn's crashes", async (t) => {
  const world = await createWorld(t);
  const execute = async () => (await world.db.query("update yoke_private.live_turns set crashes = 4")).length;
  async function model({ messages }) {
    if (messages.length === 1) return { parts: [call("tool")] };
    return text(`${(await world.db.one("select crashes from yoke_private.live_turns")).crashes} crashes`);
  }
  const tool = { description: "Succeeds at the fifth try", input: { type: "object" }, execute };
  await world.worker({ agents: { agent: { model, tools: ["tool"] } }, tools: { tool } });
  t.equal(await (await world.forum()).ask("hello"), "0 crashes");
});

t.test("a finished step clears a turn's crashes, but not once a call has gone wrong", async (t) => {
  const world = await createWorld(t);
  await suspects(world, [2]);
  const counts = [];
  const tool = {
    description: "Notes the count, then fails as if its worker had died",
    input: { type: "object" },
    async execute() {
      counts.push((await world.db.one("select crashes from yoke_private.live_turns")).crashes);
      await world.db.query("update yoke_private.live_turns set crashes = crashes + 1");
      throw new Error("interrupted");
    },
  };
  const model = async () => (counts.length < 3 ? { parts: [call("tool", {}, `call_${counts.length}`)] } : text("done"));
  await world.worker({ agents: { agent: { model, tools: ["tool"] } }, tools: { tool } });
  await world.settled();
  t.same(counts, [0, 1, 2]);
});
