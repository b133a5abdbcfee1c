import t from "tap";
import { answering, createDesk, linesOf, transfer } from "../handoffs/desk.js";
import { advanceClock } from "../support/clock.js";
import { afterTools, createHold, createScenario } from "../support/scenario.js";
import { strictModel } from "../support/strict-model.js";
import { until } from "../support/until.js";
import { call, createWorld, echo, text } from "../support/world.js";

t.jobs = 3;

const agent = { turnPer: "author" };
const askersOf = (requests) => requests.map(({ context }) => context.requester?.key ?? null);
const ingested = ({ db }) => until(async () => !(await db.one("select from yoke.backlog where stage = 'ingestion'")));

/** A forum of Ada, Bob and Cy, in which the first step of Ada's turn waits for `release`. */
async function busyForum(t, script, options) {
  const hold = createHold();
  const waiting = async (request) => (await hold.wait()) ?? script(request);
  const scenario = await createScenario(t, waiting, { agent, ...options });
  const { forum, world } = scenario;
  const [bob, cy] = [await forum.join("Bob"), await forum.join("Cy")];
  await forum.say("a1");
  await hold.reached;
  async function finish() {
    await ingested(world);
    hold.release();
    await world.settled();
  }
  return { ...scenario, bob, cy, finish };
}

t.test("each person gets a turn, oldest first, which sees no request that is still waiting", async (t) => {
  const script = (request) => (afterTools(request) || request.messages.length > 1 ? "ok" : [call("look")]);
  const { forum, model, world, bob, cy, finish } = await busyForum(t, script, { tools: { look: () => "seen" } });
  const post = await bob.say(text("b1", { sourceActorId: forum.user.actor.id, requesterId: forum.user.actor.id }));
  await cy.say("c1");
  await bob.say("b2");
  await forum.say("a2");
  await ingested(world);
  t.match((await forum.tenant.turns.explain(post.id)).at(-1), { event: "held", detail: /author's own/ });
  await finish();

  t.same(askersOf(model.requests), ["Ada", "Ada", "Bob", "Cy"]);
  const prompts = model.requests.map(linesOf);
  const whole = [
    ...["Ada: a1", "assistant: look({})", "tool: seen", "Ada: a2", "assistant: ok"],
    ...["Bob: b1", "Bob: b2", "assistant: ok", "Cy: c1"],
  ];
  t.same(
    prompts,
    [1, 4, 7, 9].map((length) => whole.slice(0, length)),
  );
});

for (const [name, agentConfig, isKnown] of [
  ["the file", undefined, true],
  ["a stored config", agent, true],
  ["a file that no worker had at the time", undefined, false],
]) {
  t.test(`posts that are copied in one batch are kept apart, by ${name}`, async (t) => {
    const world = await createWorld(t);
    const forum = await world.forum({ config: agentConfig });
    const bob = await forum.join("Bob");
    await forum.say("a1");
    await bob.say("b1");
    await forum.conversations.postMessage(forum.id, text("s1"));
    await forum.say("a2");
    if (!isKnown) await world.db.query("select yoke_private.outbox_drain('ingestion', 100, '{}', false, null)");
    const model = strictModel(echo);
    await world.worker({ agents: { agent: { model, ...(!agentConfig && agent) } } });
    await world.settled();
    t.same(askersOf(model.requests), ["Ada", "Bob", null]);
    t.same(linesOf(model.requests[0]), ["Ada: a1", "Ada: a2"]);
    t.match((await forum.texts()).slice(4), ["re: a2", "re: b1", /s1$/]);
  });
}

t.test("a timer and a private post take no person's requester away", async (t) => {
  const { forum, model, db, bob, finish } = await busyForum(t, echo);
  await forum.tenant.agents.schedule(forum.id, forum.agent.actorId, "tick", { runAt: new Date(Date.now() + 5000) });
  await bob.say("b1");
  await ingested({ db });
  await advanceClock(db, "5 seconds");
  await until(() => db.one("select from yoke.messages where trace ->> 'note' = 'timer'"));
  await forum.conversations.postMessage(forum.agent.metadata.monologueId, text("private"));
  await finish();
  t.same(askersOf(model.requests), ["Ada", "Bob", null]);
  t.same(linesOf(model.requests[1]), ["Ada: a1", "assistant: re: a1", "Bob: b1"]);
});

t.test("what waited when the agent was paused is context afterwards", async (t) => {
  const { forum, model, world, bob, finish } = await busyForum(t, echo);
  await bob.say("b1");
  await ingested(world);
  await forum.tenant.agents.pause(forum.id, forum.agent.actorId);
  await forum.tenant.agents.resume(forum.id, forum.agent.actorId);
  await finish();
  await forum.ask("a2");
  t.same(linesOf(model.requests.at(-1)), ["Ada: a1", "Bob: b1", "Ada: a2"]);
});

t.test("a compaction neither summarises nor loses what waits", async (t) => {
  const script = (request) => (request.purpose === "summary" ? "So far" : echo(request));
  const { forum, model, bob, cy, finish } = await busyForum(t, script);
  await bob.say("b1");
  await cy.say("c1");
  await forum.tenant.agents.compact(forum.id, forum.agent.actorId);
  await finish();
  t.same((await forum.texts()).slice(3), ["re: a1", "re: b1", "re: c1"]);
  const summaries = model.requests.filter(({ purpose }) => purpose === "summary");
  t.equal(summaries.length, 1);
  t.notMatch(linesOf(summaries[0]).join(), /c1/);
  t.match(linesOf(model.requests.at(-1)).slice(-3), ["Bob: b1", "assistant: re: b1", "Cy: c1"]);
});

t.test("a retried turn keeps its requester, unless a later person's request is just as unanswered", async (t) => {
  let failing = ["Bob", "Cy"];
  const script = (request) =>
    failing.includes(request.context.requester?.key)
      ? Promise.reject(Object.assign(new Error("No"), { status: 403 }))
      : "ok";
  const { forum, world, bob, cy, finish } = await busyForum(t, script, { agent: { ...agent, retryForMs: 0 } });
  await bob.say("b1");
  await cy.say("c1");
  await finish();
  const [, bobs, cys] = await forum.turns();
  await forum.ask("a2");
  await world.settled();
  failing = [];
  t.equal((await forum.tenant.turns.retry(bobs.id)).requesterActorId, null);
  await world.settled();
  t.equal((await forum.tenant.turns.retry(cys.id)).requesterActorId, cy.actor.id);
});

t.test("those who waited behind a hand-over get their turns from the new agent", async (t) => {
  const hold = createHold();
  const desk = await createDesk(t, {
    triage: { ...agent, script: () => hold.wait().then(() => [transfer("billing")]) },
    billing: { ...agent, script: answering },
  });
  const bob = await desk.forum.join("Bob");
  await desk.forum.say("a1");
  await hold.reached;
  await bob.say("b1");
  await ingested(desk);
  hold.release();
  await desk.outcome();
  t.same(await desk.forum.texts(), ["a1", "b1", "billing on a1", "billing on b1"]);
  t.same(askersOf(desk.requestsOf("billing")), ["Ada", "Bob"]);
});
