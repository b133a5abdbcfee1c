import t from "tap";
import { runYoke } from "../support/cli.js";
import { advanceClock } from "../support/clock.js";
import { afterTools, createHold, lastOf } from "../support/scenario.js";
import { until } from "../support/until.js";
import { call, createWorld, text } from "../support/world.js";

const saying = (words) => ({ model: async () => text(words) });
const oldFile = { agents: { old: saying("old") } };
const newFile = (agent = saying("new"), tools = {}) => ({ agents: { ...oldFile.agents, agent }, tools });

const parked = (forum) => until(async () => (await forum.turns()).find(({ error }) => error));
const declined = (world) => until(() => world.db.one("select * from yoke_private.declined_turns"));

/** Does now what a worker's next review would do. */
const reviewed = ({ db }) => db.query("select yoke_private.declined_turns_review()");

/** Starts a worker with one slot, and fills that. */
async function busyWorker(world, config) {
  const hold = createHold();
  const slow = { model: () => hold.wait().then(() => text("at last")) };
  const worker = await world.worker({ ...config, agents: { ...config.agents, slow } }, { concurrency: 1 });
  await (await world.forum({ agents: ["slow"] })).say("take your time");
  await hold.reached;
  return { ...worker, free: hold.release };
}

t.test("beside an old worker, every turn of a new agent or tool goes to the new one", async (t) => {
  const world = await createWorld(t);
  const model = async (request) => (afterTools(request) ? text(lastOf(request)) : { parts: [call("lookup")] });
  await world.worker({ agents: { stored: { model } } });
  await world.worker({
    agents: { stored: { model }, agent: { model, tools: ["lookup"] } },
    tools: { lookup: { description: "", input: {}, execute: () => "found" } },
  });
  const forums = [];
  for (let n = 0; n < 10; n++) {
    forums.push(await world.forum(), await world.forum({ agents: ["stored"], config: { tools: ["lookup"] } }));
  }
  t.same(await Promise.all(forums.map((forum) => forum.ask("hello"))), Array(20).fill("found"));
  t.same(await world.db.query("select distinct attempts from yoke.tool_calls"), [{ attempts: 1 }]);
  t.same(
    world.logs.filter(({ level }) => level === "warn" || level === "error"),
    [],
  );
  await until(async () => (await world.db.query("select from yoke_private.declined_turns")).length === 0);
});

t.test("a turn that no worker knows waits with its cause on show, and the worker that does answers it", async (t) => {
  const world = await createWorld(t);
  await world.worker(oldFile, { concurrency: 1 });
  const forum = await world.forum();
  const post = await forum.say("hello");
  const cause = /No running worker can take this turn\. Agent "agent" has no model/;
  t.match(await parked(forum), { status: "queued", error: cause, started_at: null });
  t.match((await forum.tenant.turns.explain(post.id)).at(-1), { event: "turn_queued", detail: cause });
  t.match((await runYoke(t, ["status"], { env: { DATABASE_URL: world.db.url } })).stdout, cause);
  t.equal(await (await world.forum({ agents: ["old"] })).ask("hello"), "old", "it holds up no other turn");

  await world.worker(newFile());
  t.match(await forum.turnWith("done"), { error: null });
  await world.settled();
  t.same(await forum.texts(), ["hello", "new"]);
});

t.test("it fails after 15 minutes of that, and can be retried", async (t) => {
  const world = await createWorld(t);
  await world.worker(oldFile);
  await world.worker({});
  const forum = await world.forum({ config: { failureNotice: "Not today." } });
  await forum.say("hello");
  await parked(forum);
  await advanceClock(world.db, "14 minutes");
  await world.yoke.tools.define("unrelated", { description: "Starts no new wait" });
  await reviewed(world);
  t.match(await forum.turns(), [{ status: "queued" }]);
  await advanceClock(world.db, "1 minute");
  const turn = await forum.turnWith("failed");
  t.match(turn.error, /has no model.*waited 15 minutes/);

  await world.worker(newFile());
  await forum.tenant.turns.retry(turn.id);
  await forum.turnWith("done");
  await world.settled();
  t.same(await forum.texts(), ["hello", "Not today.", "new"]);
});

t.test("time with no worker does not count", async (t) => {
  const world = await createWorld(t);
  const first = await world.worker(oldFile);
  const forum = await world.forum();
  await forum.say("hello");
  await parked(forum);
  await first.stop();
  await advanceClock(world.db, "1 day");
  await reviewed(world);
  await world.worker(oldFile);
  await reviewed(world);
  t.match(await parked(forum), { status: "queued" });
  await world.worker(newFile());
  t.ok(await forum.turnWith("done"));
});

t.test("nor does time while a worker that knows the agent is busy", async (t) => {
  const world = await createWorld(t);
  const busy = await busyWorker(world, newFile());
  await world.worker(oldFile);
  const forum = await world.forum();
  await forum.say("hello");
  await declined(world);
  await advanceClock(world.db, "1 day");
  await reviewed(world);
  t.match(await forum.turns(), [{ status: "queued", error: null }]);
  busy.free();
  t.ok(await forum.turnWith("done"));
});

t.test("a turn goes on as soon as agent_create or tool_define supplies what it lacked", async (t) => {
  const world = await createWorld(t);
  await world.worker({});
  const forum = await world.forum();
  await forum.say("hello");
  await parked(forum);
  // In one transaction, so that no worker meets the agent while it has its tool.
  await world.db.query(`
    select yoke.tool_define('refund', 'Refunds');
    select yoke.agent_create('acme', 'agent', '{"model": "demo", "tools": ["refund"]}');
    select yoke.tool_drop('refund')`);
  await until(async () => /unknown tool "refund"/.test((await forum.turns())[0].error));
  await world.yoke.tools.define("refund", { description: "Refunds" });
  t.ok(await forum.turnWith("done"));
});

t.test("a stored config that is enough alone does not let an old worker pass over the new file's entry", async (t) => {
  const world = await createWorld(t);
  const busy = await busyWorker(world, newFile({ maxTokensPerDay: 0, failureNotice: "Capped." }));
  await world.worker(oldFile);
  const [capped, free] = [await world.forum({ config: { model: "demo" } }), await world.forum()];
  const answer = capped.ask("hello");
  await declined(world);
  busy.free();
  t.equal(await answer, "Capped.");
  await busy.stop();
  t.match(await free.ask("hello"), "You said", "once no file has the agent, the stored config is all there is");
});

t.test("an interrupted call that is declined and then cancelled is not said to have had no effect", async (t) => {
  const world = await createWorld(t);
  const hold = createHold();
  const pay = { description: "", input: {}, idempotent: true, execute: () => hold.wait() };
  const model = async () => ({ parts: [call("pay")] });
  const first = await world.worker(newFile({ model, tools: ["pay"] }, { pay }));
  const forum = await world.forum();
  await forum.say("pay");
  await hold.reached;
  await first.stop();
  await world.worker(newFile({ model }));
  await forum.tenant.turns.cancel((await parked(forum)).id);
  t.match((await forum.monologue()).at(-1).body.parts, [{ output: /may have taken effect/ }]);
});

t.test("an approved call of a new tool is not touched by an old worker, and runs once", async (t) => {
  const world = await createWorld(t);
  const model = async (request) => (afterTools(request) ? text(lastOf(request)) : { parts: [call("refund")] });
  let refunds = 0;
  const refund = { description: "", input: {}, approval: true, execute: () => `refund ${++refunds}` };
  const file = newFile({ model, tools: ["refund"] }, { refund });
  const first = await world.worker(file);
  const forum = await world.forum();
  await forum.say("refund me");
  await forum.turnWith("waiting");
  await first.stop();

  await world.worker(newFile({ model }));
  const [approval] = await forum.tenant.tools.listApprovals();
  await forum.tenant.tools.approve(approval.id, { decidedBy: "staff" });
  t.match((await parked(forum)).error, /has called the tool "refund"/);
  t.hasStrict(await forum.tenant.tools.listCalls({ conversationId: forum.id }), [{ status: "ready", attempts: 0 }]);
  await world.worker(file);
  await forum.turnWith("done");
  await world.settled();
  t.same(await forum.texts(), ["refund me", "refund 1"]);
});

t.test(
  "whichever worker drains it, ingestion acts on the settings of the newest file that has the agent",
  async (t) => {
    const world = await createWorld(t);
    await world.worker(newFile());
    await world.worker(oldFile);
    await world.worker(newFile({ ...saying("new"), respond: "mention" }));
    const forums = await Promise.all(Array.from({ length: 10 }, () => world.forum()));
    for (const forum of forums) {
      await forum.say("just chatting");
      await world.settled();
    }
    t.same(await world.db.query("select from yoke.turns"), []);
  },
);

t.test("egress goes by the setting that the step was taken under", async (t) => {
  const world = await createWorld(t);
  const hold = createHold();
  const aloud = { parts: [...text("thinking aloud").parts, call("noop")] };
  const model = async (request) => (afterTools(request) ? text("final") : hold.wait().then(() => aloud));
  const noop = { description: "", input: {}, execute: () => "" };
  await world.worker(newFile({ model, tools: ["noop"], forward: "final" }, { noop }));
  const forum = await world.forum();
  await forum.say("hello");
  await hold.reached;
  await world.worker(newFile({ model, tools: ["noop"] }, { noop }));
  hold.release();
  await forum.turnWith("done");
  await world.settled();
  t.same(await forum.texts(), ["hello", "final"]);
});

t.test("a post that was copied before any worker knew its agent is gated again by one that does", async (t) => {
  const world = await createWorld(t);
  await world.worker(oldFile);
  const [quiet, asked] = [await world.forum(), await world.forum()];
  await quiet.say("just chatting");
  await asked.say("just chatting");
  await parked(asked);
  const bob = await asked.join("Bob");
  await bob.say("@agent hello");
  await Promise.all([parked(quiet), until(async () => (await asked.monologue()).length === 2)]);

  await world.worker(newFile({ ...saying("new"), respond: "mention" }));
  await world.settled();
  t.same([await quiet.texts(), await quiet.turns()], [["just chatting"], []]);
  t.match(await quiet.monologue(), [{ gate: "not_mentioned", turn_id: null }]);
  t.same(await asked.texts(), ["just chatting", "@agent hello", "new"]);
  t.match(await asked.turns(), [{ requester_actor_id: bob.actor.id }]);
});
