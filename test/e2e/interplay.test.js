import t from "tap";
import { advanceClock } from "../support/clock.js";
import { afterTools, createHold, lastOf, resultsIn } from "../support/scenario.js";
import { storeUnchecked } from "../support/stored-config.js";
import { echo, messageText, strictModel } from "../support/strict-model.js";
import { until } from "../support/until.js";
import { call, createWorld, text } from "../support/world.js";

const anyInput = { description: "A tool", input: {} };
const tools = {
  dump: { ...anyInput, execute: () => "x".repeat(1600) },
  fine: { ...anyInput, execute: () => "ok" },
  misquote: { ...anyInput, execute: (_, context) => context.quote(["not an id"]) },
  gated: { ...anyInput, approval: true, execute: () => "ran" },
};

// The tests run one after another, on one worker whose model is that of the running test.
let currentModel;
const world = await createWorld(t);
const { db } = world;
await world.worker({ agents: { agent: { model: (request) => currentModel(request), maxAttempts: 1 } }, tools });

async function forumWith(model, config = {}) {
  currentModel = model;
  const forum = await world.forum({ config });
  const monologues = () => db.query("select from yoke.monologues where conversation_id = $1", [forum.id]);
  return {
    ...forum,
    swaps: async () => (await monologues()).length - 1,
    compact: () => db.query("select yoke.agent_compact('acme', $1, $2)", [forum.id, forum.agent.actorId]),
    erase: ({ id }) => db.query("select yoke.conversation_erase_message('acme', $1)", [id]),
    retry: ({ id }) => db.query("select yoke.turn_retry('acme', $1)", [id]),
    approval: () => until(() => db.one("select id from yoke.approvals where conversation_id = $1", [forum.id])),
    repliesTo: async ({ id }) =>
      (await db.query("select from yoke.message_relations where target_message_id = $1", [id])).length,
  };
}

const inThreadOf = ({ id }) => ({ type: "reply", relations: [{ relationType: "reply", targetMessageId: id }] });
const approve = ({ id }) => db.query("select yoke.tool_approve('acme', $1, 'Bo')", [id]);
const gatedWork = (request) => (lastOf(request) === "work" ? [call("gated")] : echo(request));

t.test("erasing a threaded message does not block its answer, or those after it", async (t) => {
  const hold = createHold();
  const forum = await forumWith(strictModel((request) => (lastOf(request) === "pin" ? hold.wait() : "hi")));
  await forum.ask("hello");
  const [root] = await forum.messages();
  const app = await db.connect();
  const secret = await forum.say("pin", inThreadOf(root));
  await hold.reached;

  // The open post holds the forum, so the answer is still waiting for egress when its input is erased.
  await app.query("begin");
  await world.yoke.tenant("acme", { db: app }).conversations.postMessage(forum.id, text("x"), { type: "system" });
  hold.release("noted");
  await until(async () => (await forum.turns())[1].status === "done");
  await app.query("select yoke.conversation_erase_message('acme', $1)", [secret.id]);
  await app.query("commit");
  await until(async () => (await forum.texts()).includes("noted") || db.one("select from yoke.set_aside"));
  t.same(await db.query("delete from yoke_private.outbox where error is not null returning error"), []);
  t.equal(await forum.ask("next"), "hi");
});

t.test("a long turn keeps its request and its thread through a swap, whatever context follows it", async (t) => {
  let steps = 0;
  const model = strictModel(async () => {
    if (++steps === 1) {
      await forum.say("👍", { type: "reaction" });
      await until(async () => (await forum.monologue()).length === 3);
    }
    return (await forum.swaps()) > 0 ? "done" : [call("dump")];
  });
  const forum = await forumWith(model, { contextTokens: 1500, tools: ["dump"] });
  const root = await forum.say("root", { type: "system" });
  const request = await forum.say("count the stock", inThreadOf(root));
  await forum.turnWith("done");
  await world.settled();
  t.ok(model.requests.at(-1).messages.map(messageText).includes("count the stock"));
  t.equal(await forum.repliesTo(request), 1);
});

t.test("a turn with nothing to answer cannot be retried", async (t) => {
  const forum = await forumWith(strictModel(gatedWork, { summarise: () => "" }), { tools: ["gated"] });
  await forum.ask("hello");
  await forum.compact();
  await t.rejects(forum.retry(await forum.turnWith("failed")), { code: "YK409" }, "a compaction");
  await world.settled();

  const erased = await forum.say("work");
  await forum.approval();
  await forum.erase(erased);
  await t.rejects(forum.retry(await forum.turnWith("cancelled")), { code: "YK409" }, "erased input");
  await world.settled();
  t.same(await forum.texts(), ["hello", "re: hello", ""]);
});

t.test("a summary that fails on demand does not fail the turn that it met", async (t) => {
  const forum = await forumWith(strictModel(gatedWork, { summarise: () => "" }), { tools: ["gated"] });
  await forum.ask("hello");
  await forum.say("work");
  const approval = await forum.approval();
  await forum.compact();
  await approve(approval);
  t.match(await forum.turnWith("failed"), { error: /summary came back blank/, steps: 0 });
  await world.settled();
  t.same(await forum.texts(), ["hello", "re: hello", "work", "re: ran"]);
});

for (const [action, swaps, stop] of [
  ["is cancelled", 1, async (forum) => forum.tenant.turns.cancel((await forum.turnWith("waiting")).id)],
  ["loses its agent", 0, (forum) => forum.conversations.leaveParticipant(forum.agent.id)],
]) {
  t.test(`a compaction that waits for a turn which ${action} is ${swaps ? "still made" : "dropped"}`, async (t) => {
    const forum = await forumWith(strictModel(gatedWork), { tools: ["gated"] });
    await forum.ask("hello");
    await forum.say("work");
    await forum.approval();
    await forum.compact();
    await stop(forum);
    await world.settled();
    t.equal(await forum.swaps(), swaps);
  });
}

t.test("an agent whose definition is wrong still fails with its own notice", async (t) => {
  for (const fault of [{ model: "anthropic:no-key" }, { maxSteps: "many" }]) {
    const forum = await forumWith(strictModel());
    await storeUnchecked(db, "acme", "agent", { ...fault, failureNotice: "Désolé." });
    t.equal(await forum.ask("hello"), "Désolé.");
  }
  // Another worker might know a missing tool, so the turn waits for one first.
  for (const failureNotice of ["Désolé.", null]) {
    const forum = await forumWith(strictModel());
    await storeUnchecked(db, "acme", "agent", { tools: ["missing"], failureNotice });
    await forum.say("hello");
    await until(async () => (await forum.turns())[0]?.error);
    await advanceClock(db, "15 minutes");
    await forum.turnWith("failed");
    await world.settled();
    t.same(await forum.texts(), failureNotice ? ["hello", failureNotice] : ["hello"]);
  }
});

t.test("a SQL tool that is taken from the agent while its call waits does not run", async (t) => {
  await db.query(`
    create table ledger (entry int);
    create function pay(input jsonb, context jsonb) returns int language sql security definer
      as 'insert into public.ledger values (1) returning entry';
    select yoke.tool_define('pay', 'Pays', handler => 'pay', approval => true)`);
  const script = (request) => (afterTools(request) ? lastOf(request) : [call("pay")]);
  const forum = await forumWith(strictModel(script), { tools: ["pay"] });
  await forum.say("pay");
  const approval = await forum.approval();
  await forum.tenant.agents.create("agent", { tools: [] });
  await approve(approval);
  await world.settled();
  t.match((await forum.texts())[1], /no longer available/);
  t.same(await db.query("select * from ledger"), []);
});

t.test("a result that cannot be stored does not take those beside it along", async (t) => {
  const calls = [call("fine", {}, "a"), call("misquote"), call("fine", {}, "b")];
  const script = (request) => (afterTools(request) ? "done" : calls);
  const forum = await forumWith(strictModel(script), { tools: ["fine", "misquote"] });
  await forum.ask("go");
  const outputs = resultsIn(await forum.monologue()).map(({ toolCallId, output }) => [toolCallId, output]);
  t.match(Object.fromEntries(outputs), { a: /^ok$/, b: /^ok$/, call_misquote: /could not be stored/ });
});

t.test("a message's type cannot write into the speaker's label", async (t) => {
  const model = strictModel();
  const forum = await forumWith(model);
  for (const type of ["constructor", "__proto__"]) await forum.say("aside", { type });
  await forum.ask("hello");
  t.same(new Set(model.requests[0].messages.map(({ author }) => author)), new Set(["Ada"]));
});

t.test("what an agent only read along is summarised in one swap, and not copied first", async (t) => {
  for (const wake of [(forum) => forum.say("@agent well?"), (forum) => forum.compact()]) {
    const forum = await forumWith(strictModel(), { respond: "mention", contextTokens: 2000 });
    await forum.ask("@agent hello");
    await Promise.all(Array.from({ length: 200 }, (_, n) => forum.say(`chatter ${n}`)));
    await world.settled();
    await wake(forum);
    await world.settled();
    t.equal(await forum.swaps(), 1);
    t.ok((await forum.monologue()).length < 30);
  }
});

t.test("a step with every kind of call survives a compaction and a follow-up while it waits", async (t) => {
  await db.query(`
    create function total(input jsonb, context jsonb) returns int language sql security definer as 'select 7';
    select yoke.tool_define('total', 'Adds up', handler => 'total'), yoke.tool_define('ship', 'Ships')`);
  const names = ["fine", "total", "ship", "gated"];
  const model = strictModel((request) =>
    lastOf(request) === "work" ? names.map((name) => call(name)) : echo(request),
  );
  const forum = await forumWith(model, { tools: names });
  await forum.ask("hello");
  await forum.say("work");
  await forum.turnWith("waiting");
  await forum.say(text("later", { followUp: true }));
  await forum.compact();
  await approve(await forum.approval());
  await world.settled();
  await db.query(`select yoke.tool_complete('acme', id, '"sent"') from yoke.tool_claim('{ship}')`);
  await world.settled();

  t.equal(await forum.swaps(), 1);
  t.same(model.requests.at(-1).messages.slice(-6).map(messageText), ["ok", "7", "sent", "ran", "re: ran", "later"]);
  t.same((await forum.texts()).slice(2), ["work", "later", "re: ran", "re: later"]);
});

t.test("the largest body passes through ingestion, a swap, a branch and an answer", async (t) => {
  const forum = await forumWith(strictModel(() => "read"));
  const largest = text("x".repeat(2 ** 20 - '{"parts": [{"text": "", "type": "text"}]}'.length));
  await forum.ask("hello");
  await forum.ask(largest);
  await forum.tenant.agents.pause(forum.id, forum.agent.actorId);
  const { id } = await forum.say(largest);
  await world.settled();
  await forum.compact();
  await forum.tenant.agents.resume(forum.id, forum.agent.actorId);
  t.equal(await forum.ask("and?"), "read");
  t.ok((await forum.monologue()).some(({ body }) => body.parts[0].text === largest.parts[0].text));
  const branch = await forum.conversations.createBranch(forum.id, id);
  t.equal(await forum.ask(largest, { branchId: branch.id }), "read");
});
