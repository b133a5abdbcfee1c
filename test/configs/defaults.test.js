import t from "tap";
import { startWorker } from "../../dist/index.js";
import { answering, ask, relaying } from "../delegation/team.js";
import { storeUnchecked } from "../support/stored-config.js";
import { strictModel } from "../support/strict-model.js";
import { until } from "../support/until.js";
import { createWorld, echo, text } from "../support/world.js";

t.setTimeout(120_000);
const world = await createWorld(t);
const { db } = world;
const notice = "Sorry, something went wrong and I could not answer.";

/** A worker that lasts as long as the test, and forums in a tenant of the test's own. */
async function open(t, config) {
  const worker = await world.worker(config);
  t.teardown(() => worker.stop());
  const tenantId = t.name.slice(0, 60);
  return { tenantId, forum: (name, stored) => world.forum({ tenantId, agents: [name], config: stored }) };
}

t.test("defaults lie under an agent's entry and its stored config, and can be all that it has", async (t) => {
  const model = strictModel(({ instructions, temperature }) => `${instructions} ${temperature}`);
  const { forum } = await open(t, {
    defaults: { model, instructions: "default", temperature: 1 },
    agents: { bare: { instructions: undefined }, own: { instructions: "own" }, blank: { instructions: "" } },
  });
  t.equal(await (await forum("bare")).ask("hi"), "default 1");
  t.equal(await (await forum("own", { temperature: 2 })).ask("hi"), "own 2");
  t.equal((await (await forum("blank")).ask("hi")).trim(), "1");
  t.equal(await (await forum("stored", { instructions: "stored" })).ask("hi"), "stored 1");
  const unnamed = await forum("unnamed");
  t.equal(await unnamed.ask("hi"), "default 1");
  const erasures = "select sum(erasures) as changes from yoke.conversations where tenant_id = $1";
  t.match(await db.one(erasures, [unnamed.tenantId]), { changes: 0 }, "no input had to be decided on twice");
});

t.test("the hooks of defaults run once and first, also for a tenant's own agent and its sub-agent", async (t) => {
  const hooks = (name) => ({
    prepare: () => ({ instructions: name }),
    review: ({ text }) => ({ action: "replace", text: text && `${text} <${name}>` }),
  });
  const model = strictModel((request) => {
    if (request.context.agent === "lead") return relaying(ask("helper"))(request);
    return request.context.agent === "helper" ? answering(request) : request.instructions.replace("\n\n", " ");
  });
  const { forum } = await open(t, { defaults: { model, ...hooks("all") }, agents: { own: hooks("own"), bare: {} } });
  t.equal(await (await forum("own")).ask("hi"), "all own <all> <own>");
  t.equal(await (await forum("bare")).ask("hi"), "all <all>");
  t.match(await (await forum("made", { model: "demo" })).ask("hi"), / <all>$/);
  t.equal(await (await forum("lead", { agents: ["helper"] })).ask("hi"), "did Look into it <all> <all>");
});

t.test("a locked field is refused, and one that was stored earlier is ignored", async (t) => {
  const { forum, tenantId } = await open(t, {
    defaults: { model: echo, forward: "held", locked: ["forward"] },
    agents: { own: { locked: ["model", "tools", "agents"] } },
  });
  const refused = (field) => ({ code: "YK400", message: `config.${field} is locked by the config file` });
  await t.rejects(forum("own", { model: "demo" }), refused("model"));
  await t.rejects(forum("own", { forward: "all" }), refused("forward"), "the two lists add up");
  await t.rejects(forum("made", { model: "demo", forward: "held" }), refused("forward"));
  await t.resolves(forum("made", { model: "demo" }));

  const early = await forum("own");
  await storeUnchecked(db, tenantId, "own", { model: "demo", forward: "all", tools: ["gone.*"], agents: 7 });
  await early.say("hi");
  t.match(await until(async () => (await early.tenant.replies.listHeld())[0]), { text: "re: hi" });
  t.same(await early.texts(), ["hi"]);
});

t.test("ingestion goes by defaults, and does not see a locked field", async (t) => {
  const { forum, tenantId } = await open(t, {
    defaults: { model: echo, respond: "mention" },
    agents: { strict: { locked: ["respond"] }, lax: {} },
  });
  const answers = {};
  for (const [name, stored] of Object.entries({ strict: "always", lax: "always", unnamed: undefined })) {
    const each = await forum(name);
    await storeUnchecked(db, tenantId, name, { respond: stored });
    await each.say("hi");
    await world.settled();
    answers[name] = (await each.monologue())[0].gate;
  }
  t.same(answers, { strict: "not_mentioned", lax: "answer", unnamed: "not_mentioned" });
});

t.test("the agents that a tenant makes share a locked cap, as sub-agents too", async (t) => {
  const usage = { inputTokens: 90, outputTokens: 10 };
  const model = async (request) => {
    const answer = request.context.agent === "lead" ? relaying(ask("fresh"))(request) : "ok";
    return { ...(typeof answer === "string" ? text(answer) : { parts: answer }), usage };
  };
  const prices = { function: { input: 10_000, output: 10_000 } };
  for (const [cap, most] of Object.entries({ maxTokensPerDay: 100, maxCostPerDay: 1 })) {
    await t.test(cap, async (t) => {
      const defaults = { model, [cap]: most, locked: [cap] };
      const { forum } = await open(t, { defaults, prices, agents: { named: {}, lead: { [cap]: null } } });
      t.equal(await (await forum("first")).ask("hi"), "ok");
      const second = await forum("second");
      t.equal(await second.ask("hi"), notice);
      t.match(await second.turns(), [{ error: new RegExp(`does not name have .*${cap}`) }]);
      t.match(await (await forum("lead", { agents: ["fresh"] })).ask("hi"), /The agent failed/);
      t.equal(await (await forum("named")).ask("hi"), "ok", "an agent of the file has its own");
    });
  }
  await t.test("unlocked", async (t) => {
    const { forum } = await open(t, { defaults: { model, maxTokensPerDay: 100 } });
    for (const name of ["first", "second"]) t.equal(await (await forum(name)).ask("hi"), "ok");
  });
});

t.test("a fault in defaults or locked stops the worker, with its path", async (t) => {
  const cases = [
    [{ defaults: { modle: "demo" } }, /unknown key defaults\.modle/],
    [{ defaults: { model: "openai:m" }, agents: { a: {} } }, /defaults\.model: .*OPENAI_API_KEY/],
    [{ defaults: { model: echo, maxCostPerDay: 1 } }, /defaults: maxCostPerDay needs a price/],
    [{ defaults: { maxCostPerDay: 1 }, agents: { a: { model: echo } } }, /agents\.a: maxCostPerDay needs a price/],
    [{ defaults: { tools: ["shop.*"] } }, /defaults\.tools: "shop\.\*" names no server/],
    [{ agents: { a: { locked: ["modle"] } } }, /agents\.a\.locked\[0\]/],
  ];
  for (const [config, message] of cases)
    await t.rejects(startWorker({ databaseUrl: db.url, config, env: {} }), message);
});
