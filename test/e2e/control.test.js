import { once } from "node:events";
import t from "tap";
import { advanceClock } from "../support/clock.js";
import { afterTools, createHold, createScenario, lastOf, resultsIn } from "../support/scenario.js";
import { messageText } from "../support/strict-model.js";
import { until } from "../support/until.js";
import { call, text } from "../support/world.js";

t.jobs = 3;

/** Holds the model's call for the word `slow`, and echoes anything else. */
const slowly = (hold) => (request) => (lastOf(request) === "slow" ? hold.wait(request) : `re: ${lastOf(request)}`);
const aborted = (signal) => signal.aborted || once(signal, "abort");

t.test("cancelling aborts the model call, and the next post is answered", async (t) => {
  const hold = createHold();
  const { world, forum } = await createScenario(t, slowly(hold));
  await forum.say("slow");
  const { signal } = await hold.reached;
  const [{ id }] = await forum.turns();
  await t.rejects(world.yoke.tenant("other").turns.cancel(id), { code: "YK404" });
  t.match(await forum.tenant.turns.cancel(id), { status: "cancelled" });
  await aborted(signal);
  hold.release("too late");

  t.equal(await forum.ask("next"), "re: next");
  t.same(await forum.texts(), ["slow", "next", "re: next"]);
  t.match(await forum.tenant.turns.cancel((await forum.turns())[1].id), { status: "done" });
});

for (const [action, stop] of [
  ["cancelling", async (forum) => forum.tenant.turns.cancel((await forum.turns())[0].id)],
  ["removing the agent", (forum) => forum.conversations.leaveParticipant(forum.agent.id)],
]) {
  t.test(`${action} after the first of three calls cancels the rest, and forwards nothing more`, async (t) => {
    const hold = createHold();
    const tools = { quick: () => "ok", slow: (_, { signal }) => hold.wait(signal) };
    const calls = [call("quick", {}, "a"), call("slow", {}, "b"), call("slow", {}, "c")];
    const { world, forum, model } = await createScenario(t, (request) => (afterTools(request) ? "late" : calls), {
      tools,
    });
    await forum.say("go");
    await until(async () => resultsIn(await forum.monologue()).length === 1);
    await stop(forum);
    await aborted(await hold.reached);
    hold.release("late");
    await world.settled();

    const results = resultsIn(await forum.monologue());
    t.match(results, { length: 3, 0: { output: "ok" }, 1: { output: /cancelled/ }, 2: { output: /cancelled/ } });
    t.same([await forum.texts(), model.requests.length], [["go"], 1]);
    t.match(await forum.turns(), [{ status: "cancelled" }]);
  });
}

t.test("an agent that rejoins has a new monologue, with the forum's past as context", async (t) => {
  const { world, forum, model } = await createScenario(t);
  await forum.ask("one");
  await forum.conversations.leaveParticipant(forum.agent.id);
  await forum.say("while away");
  const stint = await forum.conversations.addParticipant(forum.id, forum.agent.actorId);
  t.not(stint.metadata.monologueId, forum.agent.metadata.monologueId);
  await forum.ask("two");
  await world.settled();
  t.same(await forum.texts(), ["one", "re: one", "while away", "two", "re: two"]);
  t.same(
    model.requests[1].messages.map(({ role }) => role),
    ["user", "assistant", "user", "user"],
  );
});

t.test("a paused agent falls silent, reads along, and answers only what comes after it resumes", async (t) => {
  const hold = createHold();
  const { world, worker, config, forum, model } = await createScenario(t, slowly(hold));
  const agent = [forum.id, forum.agent.actorId];
  await forum.say("slow");
  await hold.reached;
  await forum.tenant.agents.pause(...agent);
  hold.release("too late");
  await worker.stop();
  await forum.say("a person takes over");
  await forum.tenant.agents.resume(...agent);
  await world.worker(config);
  await world.settled();
  t.same(await forum.texts(), ["slow", "a person takes over"]);

  await forum.ask("back?");
  t.same(model.requests.at(-1).messages.map(messageText), ["slow", "a person takes over", "back?"]);
  await t.rejects(forum.tenant.agents.pause(forum.id, forum.user.actor.id), { code: "YK404" });
});

t.test("a follow-up is held until the running turn ends", async (t) => {
  const hold = createHold();
  const script = (request) => (lastOf(request) === "first" ? [call("slow")] : `re: ${lastOf(request)}`);
  const { world, forum, model } = await createScenario(t, script, { tools: { slow: () => hold.wait() } });
  await forum.say("first");
  await hold.reached;
  const held = await forum.say(text("later", { followUp: true }));
  await until(async () => (await forum.monologue()).length === 3);
  hold.release("found");
  await world.settled();

  t.same(await forum.texts(), ["first", "later", "re: found", "re: later"]);
  t.same(model.requests[2].messages.map(messageText), ["first", "slow({})", "found", "re: found", "later"]);
  t.match(await forum.tenant.turns.forMessage(held.id), [{ id: (await forum.turns())[1].id }]);
  t.equal(await forum.ask(text("idle", { followUp: true })), "re: idle");
});

t.test(
  "guidance reaches the model, starts no turn and is never forwarded; other monologue posts do start one",
  async (t) => {
    const { world, forum, model } = await createScenario(t);
    const whisper = (body, options) => forum.conversations.postMessage(forum.agent.metadata.monologueId, body, options);
    await whisper(text("Offer no discount", { guardianInject: true }));
    await whisper(text("a threaded aside"), { type: "reply" });
    await world.settled();
    t.same(await forum.turns(), []);

    await whisper(text("greet Ada"));
    await world.settled();
    t.match(messageText(model.requests[0].messages[0]), /Offer no discount/);
    t.match(await forum.texts(), { length: 1, 0: /greet Ada/ });
  },
);

t.test("maxTokensPerDay stops each tenant's agent on its own, until the next day", async (t) => {
  const script = () => ({ ...text("costly"), usage: { inputTokens: 90, outputTokens: 20 } });
  const { world, db, forum, model } = await createScenario(t, script, {
    agent: { maxTokensPerDay: 100, failureNotice: "Tomorrow." },
  });
  t.equal(await forum.ask("one"), "costly");
  const sameAgent = await world.forum();
  t.equal(await sameAgent.ask("two"), "Tomorrow.");
  t.match(await sameAgent.turns(), [{ status: "failed", error: /110 tokens.*maxTokensPerDay: 100/ }]);
  t.equal(model.requests.length, 1);
  t.equal(await (await world.forum({ tenantId: "other" })).ask("three"), "costly");

  await advanceClock(db, "1 day");
  t.equal(await sameAgent.ask("four"), "costly");
});
