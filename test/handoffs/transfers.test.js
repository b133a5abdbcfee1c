// Hand-overs that a model asks for.
import t from "tap";
import { ask, refund, relaying, resultsOf } from "../delegation/team.js";
import { advanceClock } from "../support/clock.js";
import { createHold } from "../support/scenario.js";
import { rowsHolding } from "../support/sql.js";
import { until } from "../support/until.js";
import { call } from "../support/world.js";
import { answering, createDesk, linesOf, saying, transfer } from "./desk.js";

t.jobs = 3;

const withRefund = { script: relaying(transfer("billing"), call("refund")), tools: ["refund"] };
const pendingApproval = ({ tenant }) => until(async () => (await tenant.tools.listApprovals({ status: "pending" }))[0]);

t.test("the turn is done, its text is forwarded, and the new agent answers the question for its asker", async (t) => {
  const note = `Charged twice. ${"She is upset. ".repeat(60)}`;
  const script = (request) =>
    linesOf(request).at(-1) === "Ada: Hello" ? "Hi." : [saying("One moment."), transfer("billing", note)];
  const desk = await createDesk(t, { triage: { script } });
  const { forum, tenant, db } = desk;
  await forum.ask("Hello");
  const post = await forum.say("My invoice?");
  await desk.outcome();

  t.same(await forum.texts(), ["Hello", "Hi.", "My invoice?", "One moment.", "billing on My invoice?"]);
  t.same(await desk.statuses(), ["done", "done", "done"]);
  t.same(await desk.present(), ["billing"]);
  const [request, ...more] = desk.requestsOf("billing");
  t.same(more, []);
  t.match(linesOf(request), ["Ada: Hello", "triage [agent]: Hi.", "triage [agent]: One moment.", /^\[handoff]/]);
  t.ok(linesOf(request)[3].endsWith(note));
  t.equal(request.context.requester.id, forum.user.actor.id);

  const story = (await tenant.turns.explain(post.id)).map(({ agent, event }) => `${agent} ${event}`);
  t.same(story, [
    ...["answer", "step", "reply", "tool", "handed_over", "turn_done"].map((event) => `triage ${event}`),
    ...["answer", "step", "reply", "turn_done"].map((event) => `billing ${event}`),
  ]);
  t.equal((await forum.conversations.replyProgress(forum.id, post.id)).turnIds.length, 2);
  t.match(await db.query("select payload from yoke.stream where type = 'agent.forum.handed_over'"), [
    { payload: { fromActorId: forum.agent.actorId, toActorId: (await tenant.agents.create("billing")).id } },
  ]);
  t.equal(await forum.ask("Thanks"), "billing on Thanks");

  await forum.conversations.eraseMessage((await forum.messages())[3].id);
  t.same(await rowsHolding(db, "Charged twice"), [], "erasing the step erases its note");
});

t.test("it waits for the step's other calls, and what is posted meanwhile goes to the new agent alone", async (t) => {
  const desk = await createDesk(t, { triage: withRefund }, { tools: { refund } });
  const post = await desk.forum.say("Refund");
  const approval = await pendingApproval(desk);
  await desk.forum.say("Please");
  await desk.outcome();
  t.same(await desk.present(), ["triage"]);
  t.match((await desk.tenant.turns.explain(post.id)).at(-2).detail, /other calls have results/);

  await desk.tenant.tools.approve(approval.id, { decidedBy: "Grace" });
  t.equal(await desk.outcome(), "billing on Please");
  t.same(linesOf(desk.requestsOf("billing")[0]).slice(-2), ["Ada: Refund", "Ada: Please"]);
  t.same([desk.requestsOf("triage").length, await desk.statuses()], [1, ["done", "done"]]);
  t.match(await desk.db.query("select * from yoke.tool_calls where name = 'refund'"), [{ is_error: false }]);
});

for (const [name, stop] of Object.entries({
  cancelling: ({ tenant }, turn) => tenant.turns.cancel(turn.id),
  pausing: ({ tenant, forum }) => tenant.agents.pause(forum.id, forum.agent.actorId),
})) {
  t.test(`${name} a turn that waits to hand over hands nothing over`, async (t) => {
    const desk = await createDesk(t, { triage: withRefund }, { tools: { refund } });
    await desk.forum.say("Refund");
    await stop(desk, await desk.turnOf("triage", "waiting"));
    await desk.outcome();
    t.same([await desk.present(), await desk.statuses()], [["triage"], ["cancelled"]]);
    t.same(await desk.db.query("select from yoke_private.transfers"), []);
  });
}

t.test("a held step hands over only when it is released, and after its edited text", async (t) => {
  const { tenant, forum, ...desk } = await createDesk(t, { triage: { forward: "held" } });
  const held = () => until(async () => (await tenant.replies.listHeld())[0]);
  await forum.say("First");
  await tenant.replies.discard((await held()).id, { decidedBy: "Grace" });
  await desk.outcome();
  t.same(await desk.present(), ["triage"]);

  await forum.say("Second");
  await tenant.replies.release((await held()).id, { decidedBy: "Grace", text: "Billing will help." });
  await desk.outcome();
  t.same(await forum.texts(), ["First", "Second", "Billing will help.", "billing on Second"]);
});

t.test("a step that a review blocks hands nothing over", async (t) => {
  const desk = await createDesk(t, { triage: { review: () => ({ action: "block" }) } });
  await desk.forum.say("Go");
  await desk.outcome();
  t.same([await desk.present(), await desk.statuses()], [["triage"], ["failed"]]);
});

t.test("of two transfers in a step, the first counts", async (t) => {
  const triage = { script: relaying(transfer("billing"), transfer("sales")), handoffs: ["billing", "sales"] };
  const desk = await createDesk(t, { triage, sales: { script: answering } });
  await desk.forum.say("Go");
  t.equal(await desk.outcome(), "billing on Go");
  t.same(await desk.present(), ["billing"]);
});

t.test("an agent that is there already, and a sub-agent's call, get an error result", async (t) => {
  const desk = await createDesk(t, {
    triage: { script: relaying(transfer("triage"), ask("clerk")), handoffs: ["triage"], agents: ["clerk"] },
    clerk: { script: relaying(transfer("billing")), handoffs: ["billing"] },
  });
  await desk.forum.say("Go");
  t.match(await desk.outcome(), /^error: .* in the conversation already.* \| error: .* a sub-agent cannot hand/);
  t.same(await desk.present(), ["triage"]);
});

t.test("a cycle ends with an answer, and a person's next post may be handed over again", async (t) => {
  const passing = (to) => ({
    handoffs: [to],
    script: (request) => resultsOf(request)[0]?.output ?? [transfer(to)],
  });
  const desk = await createDesk(t, { triage: passing("billing"), billing: passing("triage") });
  for (const turns of [9, 18]) {
    await desk.forum.say("Go");
    t.match(await desk.outcome(), /too many times/);
    t.same(await desk.statuses(), Array(turns).fill("done"));
  }
  t.equal((await desk.forum.texts()).length, 4);
});

t.test("the requester is nobody once the asker has left", async (t) => {
  const hold = createHold();
  const desk = await createDesk(t, { triage: { script: () => hold.wait().then(() => [transfer("billing")]) } });
  await desk.forum.say("Go");
  await hold.reached;
  await desk.forum.conversations.leaveParticipant(desk.forum.user.stint.id);
  hold.release();
  await desk.turnOf("billing", "done");
  t.equal(desk.requestsOf("billing")[0].context.requester, null);
});

t.test("timers go along, and a firing that was handed over is answered", async (t) => {
  const followUp = (inSeconds, prompt) => call("schedule_follow_up", { inSeconds, prompt }, prompt);
  const script = (request) => {
    if (request.messages.at(-1).author === "[timer]") return [transfer("billing")];
    return resultsOf(request).length > 0 ? "Noted." : [followUp(3600, "soon"), followUp(86_400, "secret")];
  };
  const { forum, db, ...desk } = await createDesk(t, { triage: { script, tools: ["schedule_follow_up"] } });
  await forum.ask("Remind me");
  for (const [delay, prompt] of [
    ["1 hour", "soon"],
    ["1 day", "secret"],
  ]) {
    await advanceClock(db, delay);
    await until(async () => (await forum.texts()).at(-1).endsWith(prompt));
    const { messages, context } = desk.requestsOf("billing").at(-1);
    t.same([messages.at(-1).author, context.requester.id], ["[timer]", forum.user.actor.id]);
  }

  await forum.conversations.eraseMessage((await db.one("select message_id from yoke_private.tool_calls")).message_id);
  const firings = await db.query("select erased_at from yoke.messages where trace ->> 'note' = 'timer'");
  t.same(
    firings.map(({ erased_at }) => erased_at !== null),
    [true, true, true],
    "erasing the step that set them reaches both agents' firings",
  );
});

t.test("on a branch it is answered there, and the main timeline changes hands without its note", async (t) => {
  const script = (request) => (linesOf(request).at(-1) === "Ada: Hello" ? "Hi." : [transfer("billing", "forked")]);
  const { forum, ...desk } = await createDesk(t, { triage: { script } });
  await forum.ask("Hello");
  const branch = await forum.conversations.createBranch(forum.id, (await forum.messages())[1].id);
  t.equal(await forum.ask("Invoice?", { branchId: branch.id }), "billing on Invoice?");
  t.match(linesOf(desk.requestsOf("billing")[0]).at(-2), /forked/);

  t.equal(await forum.ask("And here?"), "billing on And here?");
  t.same(linesOf(desk.requestsOf("billing")[1]), ["Ada: Hello", "triage [agent]: Hi.", "Ada: And here?"]);
});

t.test("a forum that the app holds delays only its own hand-over", async (t) => {
  const hold = createHold();
  const desk = await createDesk(t, { triage: { script: () => hold.wait().then(() => [transfer("billing")]) } });
  await desk.forum.say("Go");
  await hold.reached;
  const connection = await desk.db.connect();
  await connection.query("begin");
  await connection.query("select yoke.conversation_post_message('acme', $1, $2, $3)", [
    desk.forum.id,
    desk.forum.user.stint.id,
    { parts: [saying("Last")] },
  ]);
  hold.release();
  await desk.turnOf("triage", "waiting");
  t.equal(await (await desk.world.forum({ agents: ["triage"] })).ask("Other"), "billing on Other");

  await connection.query("commit");
  await desk.outcome();
  t.same(await desk.forum.texts(), ["Go", "Last", "billing on Last"]);
});
