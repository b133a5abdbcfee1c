import t from "tap";
import { afterTools, createHold, lastOf } from "../support/scenario.js";
import { echo, messageText, promptText, strictModel } from "../support/strict-model.js";
import { until } from "../support/until.js";
import { call, createWorld, text } from "../support/world.js";

const anyInput = { description: "A tool", input: {} };
const slow = createHold();
let gatedRuns = 0;
const tools = {
  dig: { ...anyInput, execute: () => "POISON" },
  fine: { ...anyInput, execute: () => "ok" },
  slow: { ...anyInput, execute: () => slow.wait() },
  gated: { ...anyInput, approval: true, execute: () => ++gatedRuns },
  cite: { ...anyInput, execute: ({ id }, context) => context.quote([id]) },
};

// The tests run one after another, on one worker whose model is that of the running test.
let currentModel;
const world = await createWorld(t);
const { db } = world;
await world.worker({ agents: { agent: { model: (request) => currentModel(request), maxAttempts: 1 } }, tools });

const sorry = /^Sorry/;
const httpError = (status) => Object.assign(new Error("refused"), { status });
const isPoisoned = (request) => promptText(request).includes("POISON");
const lastPrompt = (model) => promptText(model.requests.at(-1));
const approveIn = ({ id }) =>
  db.query("select yoke.tool_approve('acme', id, 'Bo') from yoke.approvals where conversation_id = $1", [id]);

async function forumWith(model, config = {}) {
  currentModel = model;
  const forum = await world.forum({ config });
  return {
    ...forum,
    swaps: async () =>
      (await db.query("select from yoke.monologues where conversation_id = $1", [forum.id])).length - 1,
    compact: () => db.query("select yoke.agent_compact('acme', $1, $2)", [forum.id, forum.agent.actorId]),
    erase: ({ id }) => db.query("select yoke.conversation_erase_message('acme', $1)", [id]),
  };
}

function squeamish(script = echo, refuse = () => Promise.reject(httpError(400))) {
  const unlessPoisoned = (answer) => (request) => (isPoisoned(request) ? refuse() : answer(request));
  return strictModel(unlessPoisoned(script), { summarise: unlessPoisoned(() => "A summary.") });
}

for (const [how, refuse] of [
  ["HTTP 400", () => Promise.reject(httpError(400))],
  ["a content filter", () => ({ parts: [], cutOff: "content-filter" })],
]) {
  t.test(`a post refused by ${how} fails its own turn and no other`, async (t) => {
    const model = squeamish(echo, refuse);
    const forum = await forumWith(model);
    await forum.ask("hello");
    t.match(await forum.ask("POISON"), sorry);
    t.equal(await forum.ask("next"), "re: next");
    const calls = model.requests.length;
    t.equal(await forum.ask("more"), "re: more");
    t.equal(model.requests.length, calls + 1, "it is remembered");
    t.match(lastPrompt(model), /hello.*provider refused.*next/s);
  });

  t.test(`a summary refused by ${how} leaves the post out`, async (t) => {
    const forum = await forumWith(squeamish(echo, refuse), { respond: "mention", contextTokens: 600 });
    await forum.say("POISON");
    for (let n = 0; n < 6; n++) await forum.say("chatter ".repeat(200));
    t.equal(await forum.ask("@agent well?"), "re: @agent well?");
    t.equal(await forum.swaps(), 1);
  });
}

t.test("a refused tool result fails its own turn and no other", async (t) => {
  const model = squeamish((request) => (lastOf(request) === "dig" ? [call("dig")] : echo(request)));
  const forum = await forumWith(model, { tools: ["dig"] });
  t.match(await forum.ask("dig"), sorry);
  t.equal(await forum.ask("next"), "re: next");
});

t.test("only what is refused is left out, also where a reaction would quote it", async (t) => {
  const model = squeamish();
  const forum = await forumWith(model, { respond: "mention" });
  await forum.say("before");
  const { id } = await forum.say("POISON");
  await forum.say("liked", { type: "reaction", relations: [{ relationType: "reaction", targetMessageId: id }] });
  t.equal(await forum.ask("@agent well?"), "re: @agent well?");
  t.match(lastPrompt(model), /before.*provider refused.*liked/s);
});

t.test("a passing 400 or a 401 hides nothing", async (t) => {
  const statuses = [401, 400];
  const model = strictModel((request) =>
    statuses.length ? Promise.reject(httpError(statuses.shift())) : echo(request),
  );
  const forum = await forumWith(model);
  t.match(await forum.ask("one"), sorry);
  await forum.ask("two");
  await forum.ask("three");
  t.match(lastPrompt(model), /one.*two.*three/s);
  t.notMatch(lastPrompt(model), /provider refused/);
});

t.test("a backlog too large to hold is read in pages and summarised in one swap", async (t) => {
  const summarised = new Set();
  const summarise = (request) => {
    for (const [mark] of promptText(request).matchAll(/post-\d+/g)) summarised.add(mark);
    return "A summary.";
  };
  const model = strictModel(() => "read", { summarise });
  const forum = await forumWith(model, { respond: "mention", contextTokens: 20_000 });
  const posts = [];
  for (let n = 0; n < 24; n++) posts.push(await forum.say(`post-${n} ${"x".repeat(1_000_000)}`));
  await world.settled();
  const range = {
    monologueId: forum.agent.metadata.monologueId,
    actorId: forum.agent.actorId,
    afterSeq: 0,
    lastSeq: 24,
  };
  const page = await db.one("select length(entries::text) from yoke_private.monologues_read($1)", [
    JSON.stringify([range]),
  ]);
  t.ok(page.length < 4_000_000, "one read is bounded");

  const known = () => new Set([...summarised, ...(lastPrompt(model).match(/post-\d+/g) ?? [])]);
  t.equal(await forum.ask("@agent well?"), "read");
  t.equal(await forum.swaps(), 1);
  t.equal(lastOf(model.requests.at(-1)), "@agent well?");
  t.equal(known().size, 24);

  await forum.erase(posts[0]);
  summarised.clear();
  t.equal(await forum.ask("@agent again"), "read");
  t.equal(known().size, 23, "the summary is written again from pages");
});

t.test("a call keeps its result, and a follow-up its turn, across a backlog that came between them", async (t) => {
  const model = strictModel((request) => (lastOf(request) === "@agent work" ? [call("gated")] : "done"));
  const forum = await forumWith(model, { respond: "mention", contextTokens: 20_000, tools: ["gated"] });
  await forum.say("@agent work");
  await forum.turnWith("waiting");
  await forum.say(text("@agent later", { followUp: true }));
  for (let n = 0; n < 20; n++) await forum.say("x".repeat(1_000_000));
  await world.settled();
  await approveIn(forum);
  await world.settled();
  const [first, second] = model.requests.filter(({ purpose }) => !purpose).slice(1);
  t.match(model.requests.map(promptText).join(), `Result: ${gatedRuns}`);
  t.match(promptText(first), "@agent work");
  t.notMatch(promptText(first), /later/);
  t.equal(lastOf(second), "@agent later");
});

t.test("the model is told of text that a cancellation withheld", async (t) => {
  const [first, second] = [createHold(), createHold()];
  const script = (request) =>
    lastOf(request) === "work" ? first.wait() : afterTools(request) ? second.wait() : echo(request);
  const model = strictModel(script);
  const forum = await forumWith(model, { tools: ["fine"] });
  await forum.say("work");
  await first.reached;
  // The open post holds the forum, so the step's text is still waiting for egress at the cancellation.
  const app = await db.connect();
  const tenant = world.yoke.tenant("acme", { db: app });
  await app.query("begin");
  await tenant.conversations.postMessage(forum.id, text("x"), { type: "system" });
  first.release([...text("On it").parts, call("fine")]);
  await second.reached;
  await tenant.turns.cancel((await forum.turns())[0].id);
  await app.query("commit");
  await forum.ask("well?");
  const [before, after] = model.requests.slice(-2).map(({ messages }) => messages.map(messageText));
  t.same(after.slice(0, before.length), before, "the prompt only grew");
  t.match(after[before.length], /not delivered/);
});

t.test('the model is told that forward: "final" holds text back', async (t) => {
  const model = strictModel();
  await (await forumWith(model, { forward: "final", instructions: "Be brief." })).ask("hello");
  t.match(model.requests[0].instructions, /^Be brief\..*not delivered/s);
});

t.test("the tokens of a step or a summary that fails are counted", async (t) => {
  const usage = { inputTokens: 70, outputTokens: 30 };
  const forum = await forumWith(async () => ({ parts: [], cutOff: "length", usage }), { maxTokensPerDay: 1e9 });
  const spent = async () =>
    (await forum.tenant.usage.byDay()).reduce((sum, day) => sum + day.inputTokens + day.outputTokens, 0);
  const before = await spent();
  await forum.ask("hello");
  t.equal((await spent()) - before, 100);
  t.equal(Number((await forum.turns())[0].output_tokens), 30);

  currentModel = async ({ purpose }) => (purpose ? { parts: [], usage } : text("hi"));
  await forum.ask("again");
  await forum.compact();
  await world.settled();
  t.equal((await spent()) - before, 200);
});

t.test("a result that quotes a message erased earlier does not ask for another call", async (t) => {
  let id;
  const model = strictModel((request) => (afterTools(request) ? lastOf(request) : [call("cite", { id })]));
  const forum = await forumWith(model, { tools: ["cite"] });
  ({ id } = await forum.say("gone", { type: "system" }));
  await forum.erase({ id });
  t.match(await forum.ask("cite it"), /will not help/);
});

t.test("an approved call starts while its sibling still runs", async (t) => {
  const model = strictModel((request) => (afterTools(request) ? "done" : [call("slow"), call("gated")]));
  const forum = await forumWith(model, { tools: ["slow", "gated"] });
  const before = gatedRuns;
  await forum.say("work");
  await slow.reached;
  await approveIn(forum);
  await until(() => gatedRuns > before);
  slow.release("ok");
  t.ok(await forum.turnWith("done"));
});
