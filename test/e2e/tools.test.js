import t from "tap";
import { z } from "zod";
import { ModelError } from "../../dist/index.js";
import { afterTools, calling, createHold, createScenario, lastOf, resultsIn } from "../support/scenario.js";
import { storeUnchecked } from "../support/stored-config.js";
import { messageText, signed } from "../support/strict-model.js";
import { until } from "../support/until.js";
import { call, latch, text } from "../support/world.js";

t.jobs = 3;

const notice = "Sorry, something went wrong and I could not answer.";
const never = () => new Promise(() => {});

t.test("a tool gets validated input and its context", async (t) => {
  let seen;
  const add = {
    input: z.object({ a: z.number(), b: z.number().default(2) }),
    async execute({ a, b }, context) {
      seen = context;
      const { parts } = await context.llm.infer({ messages: [{ role: "user", body: text("inner") }] });
      await context.conversations.postMessage(context.conversationId, { parts }, { type: "system" });
      return a + b;
    },
  };
  const script = (request) =>
    lastOf(request) === "inner" ? "x".repeat(4000) : calling(call("add", { a: 1 }))(request);
  const { world, forum } = await createScenario(t, script, { tools: { add } });
  await forum.say("add");
  const turn = await forum.turnWith("done");
  await world.settled();

  t.match(seen, { tenantId: "acme", conversationId: forum.id, idempotencyKey: String, signal: AbortSignal });
  t.equal((await forum.texts())[1], "x".repeat(4000));
  t.match(resultsIn(await forum.monologue()), [{ output: 3, isError: false }]);
  t.ok(turn.output_tokens > 1000, "the tool's own model call is counted");
});

t.test("the log says where a tool or a model function threw, and not what it said", async (t) => {
  const fail = () => {
    throw new RangeError("private words");
  };
  const script = (request) => (afterTools(request) ? fail() : [call("lookup")]);
  const { world, forum } = await createScenario(t, script, { tools: { lookup: fail }, agent: { maxAttempts: 1 } });
  await forum.ask("go");
  const origin = { error: "RangeError", at: /tools\.test\.js:\d+/ };
  t.match(
    world.logs.filter(({ level }) => level === "warn"),
    [
      { ...origin, message: /tool failed/, tool: "lookup" },
      { ...origin, message: /turn failed/ },
    ],
  );
  t.notMatch(JSON.stringify(world.logs), /private words/);
});

t.test("text that PostgreSQL cannot store is repaired, and the tool runs once", async (t) => {
  let runs = 0;
  const odd = () => ({ runs: ++runs, "k\0": "a\0b", cut: "😀".slice(0, 1), literal: "\\u0000" });
  const { forum } = await createScenario(t, calling(call("odd")), { tools: { odd } });
  await forum.ask("x\0y");
  const monologue = await forum.monologue();
  t.equal(monologue[0].body.parts[0].text, "x\uFFFDy");
  t.strictSame(resultsIn(monologue)[0].output, { runs: 1, "k\uFFFD": "a\uFFFDb", cut: "\uFFFD", literal: "\\u0000" });
});

t.test("a post made while a tool runs follows its result in the prompt, and is answered in that turn", async (t) => {
  const hold = createHold();
  const script = (request) => (lastOf(request) === "first" ? [call("slow")] : `re: ${lastOf(request)}`);
  const { world, forum, model } = await createScenario(t, script, { tools: { slow: () => hold.wait() } });
  await forum.say("first");
  await hold.reached;
  const second = await forum.say("second");
  await until(async () => (await forum.monologue()).length === 3);
  hold.release("found");
  await world.settled();

  t.same(model.requests[1].messages.map(messageText), ["first", "slow({})", "found", "second"]);
  t.same(await forum.texts(), ["first", "second", "re: second"]);
  t.same(
    (await forum.tenant.turns.forMessage(second.id)).map(({ id }) => id),
    (await forum.turns()).map(({ id }) => id),
  );
});

t.test("calls of one step run together, and the model is asked once, after all of them", async (t) => {
  const hold = createHold();
  const tools = { slow: () => hold.wait(), quick: () => hold.reached.then(() => "quick") };
  const { world, forum, model } = await createScenario(t, calling(call("slow"), call("quick")), { tools });
  await forum.say("go");
  await until(async () => resultsIn(await forum.monologue()).length === 1);
  t.equal(model.requests.length, 1);
  hold.release("slow");
  await world.settled();
  t.same(
    model.requests.map(({ messages }) => messages.filter(({ role }) => role === "tool").length),
    [0, 2],
  );
});

t.test("cut-off arguments, wrong input and an unknown tool each get one error, and nothing runs", async (t) => {
  let runs = 0;
  const weather = { input: z.object({ city: z.string() }), execute: () => runs++ };
  const calls = [call("weather", '{"city":"Li', "a"), call("weather", { city: 7 }, "b"), call("missing", {}, "c")];
  const { forum, model } = await createScenario(t, calling(...calls), { tools: { weather } });
  await forum.ask("go");
  t.match(resultsIn(await forum.monologue()), [
    { toolCallId: "a", isError: true, output: /JSON/ },
    { toolCallId: "b", isError: true, output: /input\.city/ },
    { toolCallId: "c", isError: true, output: /missing/ },
  ]);
  t.same([runs, model.refusals], [0, []]);
});

t.test("a signed call is replayed unchanged by the next worker, with the same prompt", async (t) => {
  const hold = createHold();
  let isFirstWorker = true;
  const script = (request) => {
    if (!afterTools(request)) return [signed({ type: "reasoning", text: "hm" }), signed(call("look", { zz: 1, a: 2 }))];
    return isFirstWorker ? hold.wait() : "done";
  };
  const { world, worker, config, forum, model } = await createScenario(t, script, {
    tools: { look: () => ({ zz: 1, a: 2 }) },
  });
  await forum.say("go");
  await hold.reached;
  await worker.stop();
  isFirstWorker = false;
  await world.worker(config);
  await world.settled();

  const [, before, after] = model.requests.map(({ messages }) => JSON.stringify(messages));
  t.match(after, /strictSignature/);
  t.equal(after, before);
  t.same(await forum.texts(), ["go", "done"]);
});

t.test("a tool that never answers meets its deadline", async (t) => {
  const { forum } = await createScenario(t, calling(call("stuck")), {
    tools: { stuck: { execute: never, timeoutMs: 50 } },
  });
  t.match(await forum.ask("go"), /timed out after 50 ms/);
});

t.test("a model that never answers fails the turn visibly, and the next post is answered", async (t) => {
  const script = (request) => (lastOf(request) === "hang" ? never() : "fine");
  const { db, forum } = await createScenario(t, script, { agent: { modelTimeoutMs: 200, maxAttempts: 1 } });
  t.equal(await forum.ask("hang"), notice);
  t.match(await forum.turns(), [{ status: "failed", error: /timed out after 200 ms/ }]);
  t.ok(await db.one("select from yoke.stream where type = 'agent.turn.failed'"));
  t.equal(await forum.ask("again"), "fine");
});

t.test("the step limit ends a turn that calls a failing tool for ever, across a restart", async (t) => {
  const halfway = latch();
  const broken = () => {
    throw new Error("broken");
  };
  const script = ({ messages }) => {
    if (messages.length >= 5) halfway.resolve();
    return [call("broken")];
  };
  const { world, worker, config, forum } = await createScenario(t, script, {
    tools: { broken },
    agent: { maxSteps: 12 },
  });
  await forum.say("go");
  await halfway;
  await worker.stop();
  await world.worker(config);
  await world.settled();
  t.match(await forum.turns(), [{ status: "failed", steps: 12, error: /maxSteps: 12/ }]);
  t.equal(resultsIn(await forum.monologue()).length, 12);
  t.same(await forum.texts(), ["go", notice]);
});

t.test("a transient error shows in jobs and waits as told; a permanent one fails at once, unseen", async (t) => {
  const script = (request) => {
    if (lastOf(request) === "busy") throw new ModelError("transient", "overloaded", { retryAfterMs: 600_000 });
    throw Object.assign(new Error("secret detail"), { status: 404 });
  };
  const { world, db, forum, model } = await createScenario(t, script, { agent: { failureNotice: null } });
  await forum.say("denied");
  t.match(await forum.turnWith("failed"), { error: /secret detail/ });
  await world.settled();
  t.same([await forum.texts(), model.requests.length], [["denied"], 1]);
  t.notMatch(JSON.stringify(world.logs), /secret|denied/);

  await forum.say("busy");
  const waiting = "select *, run_at > now() + '9 minutes' as is_later from yoke.jobs where last_error is not null";
  t.match(await until(() => db.one(waiting)), {
    status: "queued",
    attempts: 1,
    last_error: "overloaded",
    is_later: true,
  });
});

t.test(
  "a stored config overlays the file, takes effect at once, and fails only its own turns when wrong",
  async (t) => {
    const { world, forum } = await createScenario(t, ({ instructions }) => instructions, {
      agent: { instructions: "file" },
    });
    t.equal(await forum.ask("who?"), "file");
    await forum.tenant.agents.create("agent", { instructions: "stored" });
    t.equal(await forum.ask("who?"), "stored");

    const wrong = await world.forum({ tenantId: "other" });
    await storeUnchecked(world.db, "other", "agent", { baseURL: "http://127.0.0.1:1" });
    t.equal(await wrong.ask("who?"), notice);
    t.match(await wrong.turns(), [{ status: "failed", error: /unknown key baseURL/ }]);
    t.equal(await forum.ask("who?"), "stored");
  },
);
