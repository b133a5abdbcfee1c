import t from "tap";
import { ModelError } from "../../dist/index.js";
import { advanceClock } from "../support/clock.js";
import { afterTools, createHold } from "../support/scenario.js";
import { serve } from "../support/server.js";
import { rowsHolding } from "../support/sql.js";
import { startProxy } from "../support/tcp-proxy.js";
import { until } from "../support/until.js";
import { call, createWorld, text } from "../support/world.js";

const usage = { inputTokens: 1000, outputTokens: 100 };
/** With `usage`, a call costs $0.002. */
const prices = { priced: { input: 1, output: 10 } };
const named = (modelId, model) => Object.assign((request) => model(request), { modelId });
const answering = (modelId, reported = usage) => named(modelId, async () => ({ ...text("ok"), usage: reported }));

const ledger = (db) =>
  db.query(`
    select tenant_id, conversation_id, turn_id, agent, requester_actor_id, model, purpose, input_tokens::int,
      cache_read_tokens, cache_write_tokens, output_tokens::int, reasoning_tokens, cost::float8
    from yoke.usage order by id`);

t.test("each call that reports tokens is one row, with whom it served and what it cost", async (t) => {
  const world = await createWorld(t);
  const cached = { ...usage, cacheReadTokens: 600, cacheWriteTokens: 100, reasoningTokens: 40 };
  const model = named("priced", async (request) => {
    if (request.purpose === "summary" || request.instructions === "Think") return { ...text("thought"), usage };
    return afterTools(request) ? text("no usage") : { parts: [call("think")], usage: cached };
  });
  const execute = (_, { llm }) => llm.infer({ instructions: "Think", messages: [{ role: "user", body: text("?") }] });
  await world.worker({
    agents: { agent: { model, tools: ["think"] } },
    tools: { think: { description: "", input: {}, execute } },
    prices: { priced: { ...prices.priced, cacheRead: 0.1, cacheWrite: 2 } },
  });
  const forum = await world.forum();
  await forum.ask("hello");
  await forum.tenant.agents.compact(forum.id, forum.agent.actorId);
  await world.settled();

  const [turn] = await forum.turns();
  const [step, tool, summary, ...more] = await ledger(world.db);
  t.strictSame(step, {
    ...{ tenant_id: "acme", conversation_id: forum.id, turn_id: turn.id, agent: "agent" },
    ...{ requester_actor_id: forum.user.actor.id, model: "priced", purpose: "step" },
    ...{ input_tokens: 1000, cache_read_tokens: 600, cache_write_tokens: 100, output_tokens: 100 },
    ...{ reasoning_tokens: 40, cost: 0.00156 },
  });
  t.hasStrict(tool, { purpose: "tool", turn_id: turn.id, requester_actor_id: forum.user.actor.id, cost: 0.002 });
  t.hasStrict(summary, { purpose: "summary", conversation_id: forum.id, requester_actor_id: null });
  t.same(more, []);
  t.hasStrict(await forum.tenant.turns.get(turn.id), { inputTokens: 2000, outputTokens: 200 });
});

t.test("a price comes from the file, else from the built-in table, else is unknown", async (t) => {
  const world = await createWorld(t);
  const costs = {
    "openai:gpt-5": 0.00225,
    "openai:gpt-5-mini": 0.002,
    "openai:no-such-model": null,
    "openai-compatible:gpt-5": null,
    constructor: null,
  };
  const agents = Object.fromEntries(Object.keys(costs).map((id) => [id, { model: answering(id) }]));
  await world.worker({ agents, prices: { "openai:gpt-5-mini": prices.priced } });
  for (const id in costs) await (await world.forum({ agents: [id] })).ask("hello");
  t.strictSame(Object.fromEntries((await ledger(world.db)).map(({ model, cost }) => [model, cost])), costs);
});

t.test("whatever a model function reports as usage, its answer is stored", async (t) => {
  const world = await createWorld(t);
  const odd = { inputTokens: 1.6, outputTokens: "many", cacheReadTokens: 1e30, reasoningTokens: -3 };
  await world.worker({ agents: { agent: { model: answering(`openai:${"é".repeat(5000)}\0`, odd) } } });
  t.equal(await (await world.forum()).ask("hello"), "ok");
  t.hasStrict(await ledger(world.db), [{ input_tokens: 1e8, cache_read_tokens: 1e8, output_tokens: 0 }]);
});

t.test("a call counts although its answer is not kept", async (t) => {
  const world = await createWorld(t);
  let script;
  await world.worker({ agents: { agent: { model: (request) => script(request), failureNotice: null } } });
  const countedIn = (forum) =>
    until(() => world.db.one("select input_tokens::int from yoke.usage where conversation_id = $1", [forum.id]));

  await t.test("it failed after the provider had counted", async (t) => {
    script = () => Promise.reject(new ModelError("permanent", "Broke off", { usage }));
    const forum = await world.forum();
    await forum.say("hello");
    t.same(await countedIn(forum), { input_tokens: 1000 });
  });

  const stops = {
    "its turn was cancelled": async (forum) => forum.tenant.turns.cancel((await forum.turns())[0].id),
    "its conversation was deleted": (forum) => forum.conversations.delete(forum.id),
  };
  for (const [name, stop] of Object.entries(stops)) {
    await t.test(`${name} before it answered`, async (t) => {
      const hold = createHold();
      script = ({ signal }) => hold.wait(signal).then(() => ({ ...text("late"), usage }));
      const forum = await world.forum();
      await forum.say("hello");
      const signal = await hold.reached;
      await stop(forum);
      await until(() => signal.aborted);
      hold.release();
      t.same(await countedIn(forum), { input_tokens: 1000 });
      t.same(await rowsHolding(world.db, "late"), {});
    });
  }

  await t.test("but nothing is written for a tenant that was deleted meanwhile", async (t) => {
    const hold = createHold();
    script = () => hold.wait().then(() => ({ ...text("late"), usage }));
    const [doomed, other] = [await world.forum({ tenantId: "doomed" }), await world.forum()];
    await doomed.say("hello");
    await hold.reached;
    await doomed.tenant.delete();
    hold.release();
    await other.ask("hello");
    t.same(await rowsHolding(world.db, "doomed"), {});
  });
});

t.test("a commit whose answer is lost counts once", async (t) => {
  const world = await createWorld(t);
  const proxy = await startProxy(t, world.db.url);
  await world.worker({ agents: { agent: { model: answering("priced") } }, prices }, { databaseUrl: proxy.url });
  const lost = proxy.loseAnswerTo('"kind":"usage"');
  const forum = await world.forum();
  await Promise.all([forum.ask("one"), lost]);
  await forum.ask("two");
  await until(async () => (await world.db.one("select count(*)::int from yoke_private.live_turns")).count === 0);
  t.equal((await ledger(world.db)).length, 2);
  t.hasStrict(await forum.tenant.usage.byDay(), [{ calls: 2, inputTokens: 2000, cost: 0.004 }]);
});

t.test("maxCostPerDay stops one agent, and tenantMaxCostPerDay all of a tenant's, until the next day", async (t) => {
  const world = await createWorld(t);
  const agent = { model: answering("priced"), failureNotice: "Tomorrow." };
  await world.worker({
    agents: { capped: { ...agent, maxCostPerDay: 0.004 }, agent },
    prices,
    tenantMaxCostPerDay: 0.005,
  });
  const [capped, other] = [await world.forum({ agents: ["capped"] }), await world.forum()];
  const lastError = async (forum) => (await forum.turns()).at(-1).error;
  t.same([await capped.ask("1"), await capped.ask("2"), await capped.ask("3")], ["ok", "ok", "Tomorrow."]);
  t.equal(await lastError(capped), "The agent has spent $0.004 since midnight UTC (maxCostPerDay: 0.004)");
  t.same([await other.ask("1"), await other.ask("2")], ["ok", "Tomorrow."]);
  t.equal(await lastError(other), "The tenant has spent $0.006 since midnight UTC (tenantMaxCostPerDay: 0.005)");

  await other.conversations.delete(other.id);
  t.equal(await (await world.forum()).ask("1"), "Tomorrow.", "deleting a conversation refunds nothing");
  t.equal(await (await world.forum({ tenantId: "globex" })).ask("1"), "ok");
  await advanceClock(world.db, "1 day");
  t.equal(await capped.ask("4"), "ok");
});

t.test("a cost cap on a model that has no price is refused", async (t) => {
  const world = await createWorld(t);
  const model = answering("mystery");
  await t.rejects(world.worker({ agents: { agent: { model, maxCostPerDay: 1 } } }), {
    name: "SetupError",
    message: /agents\.agent: maxCostPerDay needs a price for the model "mystery"/,
  });
  await t.rejects(world.worker({ agents: { agent: { model } }, tenantMaxCostPerDay: 1 }), /tenantMaxCostPerDay needs/);
  await t.rejects(world.worker({ prices: { mystery: { input: 1 } } }), /prices\.mystery\.output/);

  await world.worker({ agents: { agent: { model } } });
  const forum = await world.forum({ config: { maxCostPerDay: 1 } });
  await forum.ask("hello");
  t.match(await forum.turns(), [{ status: "failed", error: /maxCostPerDay needs a price for the model "mystery"/ }]);
  t.same(await ledger(world.db), [], "the model was not called");
});

t.test("usage is reported by day, agent and model, in the client and over HTTP", async (t) => {
  const world = await createWorld(t);
  await world.worker({ agents: { a: { model: answering("priced") }, b: { model: answering() } }, prices });
  const [a, b] = [await world.forum({ agents: ["a"] }), await world.forum({ agents: ["b"] })];
  await (await world.forum({ tenantId: "globex", agents: ["a"] })).ask("not acme's");
  await a.ask("1");
  await advanceClock(world.db, "30 days");
  for (const forum of [a, a, b]) await forum.ask("2");

  const days = await world.db.query(
    "select distinct (created_at at time zone 'UTC')::date::text as day from yoke.usage order by 1",
  );
  const [then, day] = days.map(({ day }) => day);
  const unused = { cacheReadTokens: 0, cacheWriteTokens: 0, reasoningTokens: 0 };
  const rows = [
    { agent: "a", model: "priced", calls: 2, unpricedCalls: 0, inputTokens: 2000, outputTokens: 200, cost: 0.004 },
    { agent: "b", model: "function", calls: 1, unpricedCalls: 1, inputTokens: 1000, outputTokens: 100, cost: null },
  ].map((row) => ({ day, ...row, ...unused }));
  const { byDay } = a.tenant.usage;
  t.strictSame(await byDay(), rows);
  t.strictSame(await byDay({ agentName: "b" }), [rows[1]]);
  t.match(await byDay({ firstDay: then, lastDay: then }), { length: 1, 0: { day: then, calls: 1 } });
  await t.rejects(byDay({ firstDay: day, lastDay: then }), { code: "YK400", message: /no later than/ });
  await t.rejects(byDay({ firstDay: "2001-01-01" }), { code: "YK400", message: /the limit is 366/ });

  const { api } = await serve(t, world);
  t.strictSame((await api.get("/usage")).body, { items: rows, nextCursor: null });
  t.match(await api.get("/usage?firstDay=01/02/2027"), { status: 400, body: { error: { message: /YYYY-MM-DD/ } } });
});
