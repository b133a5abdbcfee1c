import t from "tap";
import { fileHooks, reviewedAgents } from "../../dist/agents/file-hooks.js";
import { goodKey, refusal, startMoodyProvider } from "../support/moody-provider.js";
import { createHold } from "../support/scenario.js";
import { rowsHolding } from "../support/sql.js";
import { echo, strictModel } from "../support/strict-model.js";
import { until } from "../support/until.js";
import { call, text } from "../support/world.js";
import { createStage, inTurn, linesOf, notice } from "./scene.js";

t.setTimeout(180_000);
const { world, db, bind, open } = await createStage(t);

t.test("instructions add up in order, a tool must be in every list, and the last model wins", async (t) => {
  const unwanted = strictModel();
  const prepare = () => ({ instructions: "file", tools: ["act", "risky", "unknown"] });
  const { forum, model, runs, ...scene } = await open(t, inTurn([call("risky")], "done"), {
    instructions: "own",
    prepare,
  });
  await scene.bind("prepare", `'{"instructions": "by name", "tools": null}'`);
  await bind(t, "*", "prepare", `'{"instructions": "all", "tools": ["outside", "act"]}'`);
  t.equal(await forum.ask("hi"), "done");
  t.equal(model.requests[0].instructions, "own\n\nfile\n\nall\n\nby name");
  t.match(linesOf(model.requests[1]).at(-1), 'Unknown tool "risky". The tools are: act.');
  t.same(runs, []);

  await scene.worker.stop();
  await scene.start({ agents: { [scene.name]: { model: unwanted, prepare: () => ({ model: unwanted }) } } });
  await scene.bind("prepare", `'{"model": "demo"}'`);
  t.match(await forum.ask("who is there"), "who is there");
  t.same(unwanted.requests, []);
});

t.test("the file's defaults come first, and cover an agent that the file does not have", async (t) => {
  const [first, own] = [() => {}, () => {}];
  const config = { defaults: { review: first }, agents: { a: { review: own, prepare: own }, b: { review: first } } };
  t.strictSame(fileHooks(config, "a", "review"), [first, own]);
  t.strictSame(fileHooks(config, "b", "review"), [first]);
  t.strictSame(fileHooks(config, "constructor", "review"), [first]);
  t.strictSame(fileHooks(config, "a", "prepare"), [own]);
  t.same(reviewedAgents(config), ["*"]);
});

t.test("TypeScript and SQL hooks get the same context, before each step", async (t) => {
  const seen = [];
  const prepare = ({ signal, ...context }) => void seen.push(context);
  const { forum, name, ...scene } = await open(t, inTurn([call("act")], "done"), { prepare });
  await db.query("create table contexts (id serial, context jsonb)");
  await scene.bind("prepare", "begin insert into public.contexts (context) values (context); return null; end");
  await forum.ask("it's \\ $$ odd");
  await forum.ask("next");
  t.match(seen[0], {
    ...{ tenantId: "acme", agent: name, conversationId: forum.id, conversation: { id: forum.id }, branchId: null },
    ...{ requester: { key: "Ada" }, actorId: forum.agent.actorId, tools: ["act", "risky", "outside"] },
  });
  t.same(
    seen.map(({ step, input }) => `${step} ${input}`),
    ["1 it's \\ $$ odd", "2 it's \\ $$ odd", "1 next"],
  );
  t.same(
    (await db.query("select context from contexts order by id")).map(({ context }) => context),
    seen,
  );
});

t.test("a follow-up is the input of its own turn, and of no other", async (t) => {
  const hold = createHold();
  const inputs = [];
  const answers = inTurn([call("act")], "done");
  const script = () => hold.wait().then(answers);
  const { forum, texts } = await open(t, script, { prepare: ({ input }) => void inputs.push(input) });
  await forum.say("first");
  await hold.reached;
  await forum.say(text("second", { followUp: true }));
  await until(async () => (await forum.monologue()).length === 2);
  hold.release();
  await texts();
  await forum.ask("third");
  t.same(inputs, ["first", "first", "second", "third"]);
});

t.test("the first reply answers with no model call, and is reviewed", async (t) => {
  const review = ({ text }) => ({ action: "replace", text: `${text}!` });
  const { forum, model, ...scene } = await open(t, echo, { prepare: () => ({ reply: "We are closed" }), review });
  await scene.bind("prepare", `'{"reply": "Too late"}'`);
  const post = await forum.say("hi");
  t.same(await scene.texts(), ["hi", "We are closed!"]);
  t.same(model.requests, []);
  t.match((await scene.explain(post))[1], "step: Step 1 is the reply of a prepare hook.");
});

t.test("a summary uses the hook's model, and a turn that only compacts sends no reply", async (t) => {
  const chosen = strictModel();
  let reply;
  const { forum, model, texts } = await open(t, echo, { prepare: () => ({ model: chosen, reply }) });
  await forum.ask("one");
  await forum.ask("two");
  await world.settled();
  reply = "We are closed";
  await forum.tenant.agents.compact(forum.id, forum.agent.actorId);
  t.same(await texts(), ["one", "re: one", "two", "re: two"]);
  t.equal(chosen.requests.at(-1).purpose, "summary");
  t.same(model.requests, []);
});

t.test("a hook that fails once is tried again", async (t) => {
  let tries = 0;
  const prepare = () => (tries++ === 0 ? Promise.reject(new Error("not yet")) : undefined);
  t.equal(await (await open(t, echo, { prepare })).forum.ask("hi"), "re: hi");
});

t.test("a hook that throws, hangs or returns nonsense fails the turn, and no model is called", async (t) => {
  let prepare;
  const settings = { maxAttempts: 1, prepare: (context) => prepare(context) };
  const { forum, model } = await open(t, echo, settings, { file: { hookTimeoutMs: 50 } });
  for (const [hook, error] of [
    [() => Promise.reject(new Error("no plan")), "The config file's prepare hook failed: no plan (tried 1 times)"],
    [() => new Promise(() => {}), "timed out after 50 ms"],
    [() => ({ tool: [] }), "unknown key tool"],
    [() => "be nice", "its result is invalid"],
    [() => ({ reply: " " }), "reply: must not be blank"],
    [() => ({ model: "openai:gpt-5", apiKey: "" }), "apiKey: must be printable"],
    [() => ({ model: ["openai:gpt-5", "demo"], apiKey: "secret" }), 'its model must be one "provider:model"'],
    [() => ({ model: "gpt-5" }), 'Unknown model "gpt-5"'],
  ]) {
    prepare = hook;
    t.equal(await forum.ask("hi"), notice);
    t.match((await forum.turns()).at(-1).error, error);
  }
  t.same(model.requests, []);
});

t.test("a tenant's key goes to its model alone, and is neither stored nor logged", async (t) => {
  const provider = await startMoodyProvider(t, ({ text }) => (text === "quote" ? refusal(404, goodKey) : undefined));
  const env = { YOKE_OPENAI_COMPATIBLE_URL: provider.url };
  const wrongKey = "wrong-key-0123456789";
  let plan = { model: "openai-compatible:own", apiKey: goodKey };
  const { forum, model, ...scene } = await open(t, echo, { prepare: () => plan }, { env });
  const lastError = async () => (await forum.turns()).at(-1).error;

  t.equal(await forum.ask("hi"), "re: hi");
  t.equal(await forum.ask("quote"), notice);
  t.match(await lastError(), "HTTP 404: [redacted]");

  plan = { ...plan, apiKey: wrongKey };
  t.equal(await forum.ask("again"), notice, "a refusal is not waited out");
  t.equal(await lastError(), "The apiKey that a prepare hook gave for openai-compatible:own was refused (HTTP 401)");
  t.same(
    provider.requests.map(({ status }) => status),
    [200, 404, 401],
  );
  t.same(model.requests, [], "the agent's model is no fall-back");

  plan = { ...plan, apiKey: goodKey };
  await scene.bind("prepare", `'{"model": "openai-compatible:other"}'`);
  await forum.say("whose key");
  t.match(await until(() => provider.requests[3]), { model: "other", status: 401 }, "a later model does not get it");
  await forum.tenant.turns.cancel((await forum.turns()).at(-1).id);

  for (const key of [goodKey, wrongKey]) {
    t.same(await rowsHolding(db, key), {});
    t.notMatch(JSON.stringify(world.logs), key);
  }
});

t.test("hook_define refuses what cannot be a hook", async (t) => {
  await db.query(`
    create function invoker(context jsonb) returns jsonb language sql return context;
    create function two(input jsonb, context jsonb) returns jsonb language sql security definer return context`);
  for (const [args, message] of [
    [["a", "review", "invoker"], "must be SECURITY DEFINER"],
    [["a", "review", "two"], "must take (context jsonb)"],
    [["a", "after", "two"], "kind must be prepare or review"],
    [["", "review", "two"], "agent must not be empty"],
    [["a", "review", null], "handler is required"],
    [["a", "review", "two", { timeoutMs: 0 }], "timeout must be longer than zero"],
  ]) {
    await t.rejects(world.yoke.hooks.define(...args), { code: "YK400", message });
  }
  await t.rejects(world.yoke.hooks.drop("a", "reviews"), { code: "YK400" });
  t.same(await db.query("select * from yoke.hooks"), []);
});
