import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import t from "tap";
import { resolveModels } from "../../dist/agents/model-list.js";
import { toModelError } from "../../dist/core/model-failure.js";
import { createModelResolver } from "../../dist/models/index.js";
import { goodKey, refusal, startMoodyProvider } from "../support/moody-provider.js";
import { until } from "../support/until.js";
import { latch } from "../support/world.js";
import { createScene, fickleModel, httpError } from "./scene.js";

t.setTimeout(180_000);
t.jobs = 3;

t.test("a second region of one model answers while the first is down, and the first takes over again", async (t) => {
  const { world, db, crowd, calm, pass, hurry, unanswered, outages } = await createScene(t);
  let mood = refusal(503, "Unavailable");
  const [east, west] = [await startMoodyProvider(t, () => mood), await startMoodyProvider(t)];
  // Each worker builds its own objects, as each process would.
  const region = ({ url }) => createOpenAICompatible({ name: "cloud", baseURL: url, apiKey: goodKey })("m");
  for (const _ of [1, 2]) await world.worker({ agents: { agent: { model: [region(east), region(west)] } } });
  await crowd.ask(4);
  await calm();
  await pass("2 seconds");
  await crowd.ask(30);
  await calm();
  t.same([await unanswered(), west.requests.length], [[], 34]);
  t.ok(east.requests.length < 10, `${east.requests.length} requests reached the first`);
  t.match(await outages(), { length: 1, 0: { model: "cloud:m", state: "down" } });
  t.same(await db.query("select from yoke.stream where type = 'agent.turn.delayed'"), []);

  mood = undefined;
  await hurry(() => crowd.ask(1).then(async () => (await outages()).length === 0), "10 seconds");
  await calm();
  const before = west.requests.length;
  await crowd.ask(5);
  await calm();
  t.same([await unanswered(), west.requests.length], [[], before]);
});

t.test("with every model down a turn waits, and the first to come back answers it", async (t) => {
  const { world, crowd, calm, pass, hurry, unanswered, turns } = await createScene(t);
  let isDown = true;
  const main = fickleModel(() => Promise.reject(httpError(503)), "main");
  const spare = fickleModel(() => isDown && Promise.reject(httpError(529)), "spare");
  await world.worker({ agents: { agent: { model: [main, spare] } } });
  await crowd.ask(8);
  await calm();
  t.match((await turns())[0], { error: /main: .*HTTP 503.*spare: .*HTTP 529/ });
  await pass("1 minute");
  isDown = false;
  await hurry();
  t.same(await unanswered(), []);
});

t.test("a turn that probes a model in vain keeps its place at the fall-back", async (t) => {
  const { world, db, crowd, calm, pass, hurry } = await createScene(t);
  const answered = latch();
  let isDown = true;
  const main = fickleModel(() => Promise.reject(httpError(503)), "main");
  const spare = fickleModel((text) => (isDown ? Promise.reject(httpError(503)) : answered.resolve(text)), "spare");
  await world.worker({ agents: { agent: { model: [main, spare] } } });
  await crowd.ask(5);
  await calm();
  await pass("2 seconds");
  // Holds the probes back until all turns are in both queues, and then has both gates summon the same one.
  await db.query("update yoke_private.gates set next_call_at = yoke_private.clock() + '1 hour'");
  await hurry(async () => (await db.query("select from yoke_private.gate_waits")).length === 10, "10 seconds");
  isDown = false;
  main.calls.length = 0;
  await db.query("update yoke_private.gates set next_call_at = '-infinity'; select yoke_private.gates_review()");
  t.equal(await answered, main.calls[0]);
});

t.test("a model at its limit gives way to the next, and one that refuses a request does not", async (t) => {
  const { world, crowd, hurry, turns } = await createScene(t);
  const released = latch();
  const main = fickleModel((text) => (text === "bad" ? Promise.reject(httpError(404)) : released), "main");
  const spare = fickleModel();
  await world.worker({ agents: { agent: { model: [main, spare] } }, modelLimits: { main: { concurrency: 1 } } });
  await crowd.ask(3);
  await until(() => spare.calls.length === 2);
  released.resolve();
  await hurry();
  await crowd.ask(1, { text: "bad" });
  await hurry();
  t.match([(await turns()).at(-1), spare.calls.length], [{ status: "failed", error: /HTTP 404/ }, 2]);
});

t.test("a fall-back's answer replaces a half-written draft, and each model is paid at its own price", async (t) => {
  const { world, db } = await createScene(t);
  const forum = await world.forum();
  await db.query("select yoke_private.forums_watch($1)", [[forum.id]]);
  const drafts = async () => (await db.query("select * from yoke_private.draft_chunks")).map(({ text }) => text);
  const shown = (text) => until(async () => (await drafts()).join("") === text);
  const main = fickleModel(async (_, { onText }) => {
    onText("Your refund of");
    await shown("Your refund of");
    const usage = { inputTokens: 1_000_000 };
    throw Object.assign(toModelError(httpError(500)), { usage });
  }, "main");
  const spare = fickleModel(async (_, { onText }) => {
    await shown("");
    onText("re: ");
    await shown("re: ");
  }, "spare");
  const prices = { main: { input: 1, output: 1 }, spare: { input: 10_000, output: 0 } };
  await world.worker({ agents: { agent: { model: [main, spare], maxCostPerDay: 1.5 } }, prices });
  t.equal(await forum.ask("Refund?"), "re: Refund?");
  t.same(await db.query("select model, cost::float8 from yoke.usage order by model"), [
    { model: "main", cost: 1 },
    { model: "spare", cost: 1 },
  ]);
  await forum.say("Again?");
  t.match(await forum.turnWith("failed"), { error: /spent \$2 .*maxCostPerDay/ });
});

t.test("a fault in any model of a list, or in modelLimits, stops the worker from starting", async (t) => {
  const { world } = await createScene(t);
  const start = (agent, file) => world.worker({ agents: { agent }, ...file });
  await t.rejects(start({ model: [] }), /agents.agent.model: must be/);
  await t.rejects(start({ model: ["demo", ["demo"]] }), /agents.agent.model: must be/);
  await t.rejects(start({ model: ["demo", "openai:gpt-5"] }), /needs OPENAI_API_KEY/);
  await t.rejects(
    start({ model: ["demo", fickleModel()], maxCostPerDay: 1 }),
    /needs a price for the model "function"/,
  );
  await t.rejects(start({ model: "demo" }, { modelLimits: { demo: { rpm: 1 } } }), /unknown key modelLimits.demo.rpm/);
});

t.test("agents that share a model function share its identity, whatever the order of the file", async (t) => {
  const [shared, own] = [fickleModel(), fickleModel()];
  const identity = (model, agents) => resolveModels(model, { agents }, createModelResolver({})).identity;
  const [a, b] = [{ model: shared }, { model: [own, shared] }];
  t.equal(identity(shared, { a, b }), identity(shared, { b, a }));
  t.not(identity(shared, { a, b }), identity(b.model, { a, b }));
});

t.test("an outage is told from other failures", async (t) => {
  class APIConnectionError extends Error {}
  const reset = Object.assign(new Error("read"), { code: "ECONNRESET" });
  const cases = [
    ...[408, 409, 500, 503, 529].map((status) => [{ status }, "down"]),
    [{ type: "overloaded_error" }, "down"],
    [new TypeError("terminated", { cause: reset }), "down"],
    [new APIConnectionError("Connection error."), "down"],
    [{ status: 429 }, "rateLimit"],
    [{ type: "rate_limit_error" }, "rateLimit"],
    [{ status: 401 }, "key"],
    [{ status: 403, message: "The security token included in the request is expired" }, "key"],
    [{ status: 400, message: "API key not valid. Please pass a valid API key." }, "key"],
    [{ status: 402 }, "quota"],
    [{ status: 400, message: "Your credit balance is too low" }, "quota"],
    [{ status: 403, message: "Your input was flagged" }, undefined],
    [{ status: 400 }, undefined],
    [new TypeError("x is not a function"), undefined],
  ];
  for (const [thrown, kind] of cases) t.equal(toModelError(thrown, { isProvider: false }).outage?.kind, kind);
  t.equal(toModelError({ message: "Something broke in mid-stream" }).outage.kind, "down");
  t.equal(toModelError({ statusCode: 429, responseBody: '{"retryDelay": "45.5s"}' }).retryAfterMs, 45_500);
});
