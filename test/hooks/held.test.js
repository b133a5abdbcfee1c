import t from "tap";
import { advanceClock } from "../support/clock.js";
import { createHold, resultsIn } from "../support/scenario.js";
import { rowsHolding, sqlApi } from "../support/sql.js";
import { echo } from "../support/strict-model.js";
import { until } from "../support/until.js";
import { call } from "../support/world.js";
import { createStage, inTurn, linesOf, say } from "./scene.js";

t.setTimeout(180_000);
const { world, db, open } = await createStage(t);
const by = { decidedBy: "Sam" };
const held = { forward: "held" };

t.test("an edited release ends the turn with no model call, and a post made meanwhile is answered", async (t) => {
  const review = ({ text }) => (text === "re: one" ? { action: "hold", reason: "Unsure" } : { action: "send" });
  const { forum, model, replies, ...scene } = await open(t, echo, { review });
  const post = await forum.say("one");
  const reply = await scene.held();
  t.match(reply, { tenantId: "acme", conversationId: forum.id, text: "re: one", reason: "Unsure" });
  t.equal(reply.requesterActorId, forum.user.actor.id);
  await forum.say("two");
  t.same(await scene.texts(), ["one", "two"]);
  t.match((await scene.explain(post)).slice(2), [
    `reply_held: The reply is held, as ${reply.id}. Reason: Unsure`,
    "turn_waiting: The turn is waiting for reply_release or reply_discard.",
  ]);

  await t.rejects(replies.release(reply.id, { ...by, text: " " }), { code: "YK400", message: /reply_discard/ });
  await t.rejects(replies.release(reply.id, { ...by, text: "x".repeat(1_100_000) }), { code: "YK413" });
  await t.rejects(replies.release(reply.id, {}), { code: "YK400", message: /decided_by/ });
  t.match(await replies.release(reply.id, { ...by, text: "Edited" }), { status: "done", steps: 1 });
  t.same(await scene.texts(), ["one", "two", "Edited", "re: two"]);
  t.equal(model.requests.length, 2);
  t.match(linesOf(model.requests[1]), ["Ada: one", "assistant: re: one", /^\[system\]: .*\nEdited$/, "Ada: two"]);
  t.same(await scene.events("agent.reply"), ["agent.reply.held", "agent.reply.released"]);
  t.match((await scene.explain(post)).slice(3), ["reply_released: It was edited and released by Sam.", /^reply: /]);
  t.same(await replies.listHeld(), []);
});

t.test("a held step's calls cannot start, be claimed or be approved until it is released", async (t) => {
  const calls = [call("act", { n: 1 }), call("risky", { n: 2 }), call("outside", { n: 3 })];
  const { forum, runs, replies, model, ...scene } = await open(t, inTurn([say("On it"), ...calls], []), held);
  const { tools } = forum.tenant;
  await forum.say("hi");
  const reply = await scene.held();
  t.same(
    reply.calls,
    calls.map(({ name, input }) => ({ name, input })),
  );
  t.same(await scene.texts(), ["hi"]);
  t.same([runs, await tools.claim(["outside"]), await tools.listCalls({ conversationId: forum.id })], [[], [], []]);
  t.same(await scene.events("agent."), ["agent.forum.joined", "agent.reply.held"]);

  await replies.release(reply.id, { ...by, text: reply.text });
  t.same(await scene.texts(), ["hi", "On it"]);
  t.same(runs, [{ n: 1 }], "a release is no approval");
  await tools.approve((await tools.listApprovals({ conversationId: forum.id }))[0].id, by);
  await tools.complete((await tools.claim(["outside"]))[0].id, "sent");
  await forum.turnWith("done");
  t.same(runs, [{ n: 1 }, { n: 2 }]);
  t.notMatch(linesOf(model.requests[1]).join(), "[system]");
});

t.test('forward: "held" holds only steps with text, as the reviews left it', async (t) => {
  const review = ({ text }) => ({ action: "replace", text: text.toUpperCase() });
  const { forum, runs, ...scene } = await open(t, inTurn([call("act")], "done"), { ...held, review });
  await forum.say("hi");
  const reply = await scene.held();
  t.same([reply.text, reply.reason, runs.length], ["DONE", null, 1]);
  await scene.replies.release(reply.id, by);
  t.same(await scene.texts(), ["hi", "DONE"]);
});

t.test("an edit that forward would keep back is refused", async (t) => {
  const review = ({ calls }) => ({ action: calls.length > 0 ? "hold" : "send" });
  const scene = await open(t, inTurn([say("Hmm"), call("act")], "Done"), { forward: "final", review });
  await scene.forum.say("hi");
  const { id } = await scene.held();
  await t.rejects(scene.replies.release(id, { ...by, text: "Edited" }), { code: "YK409", message: /"final"/ });
  await scene.replies.release(id, by);
  t.same(await scene.texts(), ["hi", "Done"]);
});

t.test("whatever drops a held reply sends nothing, runs nothing, and ends its turn", async (t) => {
  const script = () => [say("Unsent"), call("act")];
  const { name, runs, replies } = await open(t, script, { ...held, holdTimeoutMs: 3_600_000 });
  const ways = {
    discard: [({ reply }) => replies.discard(reply.id, by), "discarded"],
    cancel: [({ forum, reply }) => forum.tenant.turns.cancel(reply.turnId), "cancelled"],
    pause: [({ forum }) => forum.tenant.agents.pause(forum.id, forum.agent.actorId), "cancelled"],
    leave: [({ forum }) => forum.conversations.leaveParticipant(forum.agent.id), "cancelled"],
    "erasure of its input": [({ forum, post }) => forum.conversations.eraseMessage(post.id), "cancelled"],
    "erasure of the step": [({ forum, reply }) => forum.conversations.eraseMessage(reply.messageId), "cancelled"],
    expiry: [() => advanceClock(db, "61 minutes"), "expired"],
  };
  for (const [way, [drop, outcome]] of Object.entries(ways)) {
    const forum = await world.forum({ agents: [name] });
    const post = await forum.say("hi");
    const reply = await until(async () => (await replies.listHeld({ conversationId: forum.id }))[0]);
    await drop({ forum, post, reply });
    await t.rejects(replies.release(reply.id, by), { code: "YK409", message: `is already ${outcome}` }, way);
    await forum.turnWith("cancelled");
    await world.settled();
    t.equal((await forum.messages()).length, 1, way);
    t.match(resultsIn(await forum.monologue()), [{ isError: true, output: /never released/ }], way);
    const events = await db.query(
      "select payload from yoke.stream where conversation_id = $1 and type = 'agent.reply.discarded'",
      [forum.id],
    );
    t.same(events, [{ payload: { replyId: reply.id, turnId: reply.turnId, outcome } }], way);
  }
  t.same([runs, await replies.listHeld()], [[], []]);
});

t.test("after a discard the agent knows that nobody read it, and turn_retry asks again", async (t) => {
  const { forum, model, replies, ...scene } = await open(t, inTurn("First", "Second"), held);
  await forum.say("hi");
  const turn = await replies.discard((await scene.held()).id, by);
  await forum.tenant.turns.retry(turn.id);
  await replies.release((await scene.held()).id, by);
  t.same(await scene.texts(), ["hi", "Second"]);
  t.match(linesOf(model.requests[1]).at(-1), /^\[system\]: .*not delivered/);
});

t.test("of two decisions at once, the second waits and is refused", async (t) => {
  const { name, replies } = await open(t, echo, held);
  for (const [first, second, expected] of [
    ["reply_release", "release", ["hi", "re: hi"]],
    ["reply_release", "discard", ["hi", "re: hi"]],
    ["reply_discard", "release", ["hi"]],
  ]) {
    const forum = await world.forum({ agents: [name] });
    await forum.say("hi");
    const { id } = await until(async () => (await replies.listHeld({ conversationId: forum.id }))[0]);
    const connection = await db.connect();
    await connection.query("begin");
    await sqlApi(connection).one(first, { reply_id: id, decided_by: "first" });
    const late = t.rejects(replies[second](id, by), { code: "YK409" });
    await until(() =>
      db.one("select from pg_stat_activity where $1 = any (pg_blocking_pids(pid))", [connection.processID]),
    );
    await connection.query("commit");
    await late;
    await world.settled();
    t.same(await forum.texts(), expected);
  }
});

t.test("a reply stays held when its worker shuts down during the step", async (t) => {
  const hold = createHold();
  const scene = await open(t, () => hold.wait().then(() => "Held"), held);
  await scene.worker.stop();
  const leaving = await scene.start(scene.config, { shutdownGraceMs: 30_000 });
  await scene.forum.say("hi");
  await hold.reached;
  const stopped = leaving.stop();
  hold.release();
  await stopped;
  t.match(await scene.forum.turns(), [{ status: "waiting", steps: 1 }]);

  // A worker that knows nothing of the agent forwards what the step says.
  await scene.start({});
  await scene.replies.release((await scene.held()).id, by);
  t.same(await scene.texts(), ["hi", "Held"]);
});

t.test("a compaction waits for a held reply, and deleting the forum leaves nothing of it", async (t) => {
  const { forum, replies, ...scene } = await open(t, inTurn("One", "Two", "Doomed"), held);
  await forum.say("a");
  await replies.release((await scene.held()).id, by);
  await scene.texts();
  await forum.say("b");
  const { id } = await scene.held();
  await forum.tenant.agents.compact(forum.id, forum.agent.actorId);
  t.same(await scene.texts(), ["a", "One", "b"]);
  await replies.release(id, { ...by, text: "Edited" });
  t.same(await scene.texts(), ["a", "One", "b", "Edited"]);
  t.equal((await scene.events("agent.monologue")).length, 1);

  await forum.say("c");
  const doomed = await scene.held();
  await forum.conversations.delete(forum.id);
  await t.rejects(replies.release(doomed.id, by), { code: "YK404" });
  t.same([await rowsHolding(db, "Doomed"), await rowsHolding(db, doomed.id)], [{}, {}]);
});
