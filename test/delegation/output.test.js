import t from "tap";
import { z } from "zod";
import { protocols, startMockProvider } from "../models/mock-provider.js";
import { createHold, lastOf } from "../support/scenario.js";
import { rowsHolding } from "../support/sql.js";
import { strictModel } from "../support/strict-model.js";
import { until } from "../support/until.js";
import { call, createWorld, text } from "../support/world.js";

const verdict = z.object({ topic: z.enum(["billing", "technical"]), urgency: z.int().default(1) });
const give = (input) => call("give_output", input);

const world = await createWorld(t);
const { answers: wire, env } = await startMockProvider(t);
const answers = [];
const model = strictModel((request) => (typeof answers[0] === "function" ? answers.shift()(request) : answers.shift()));
const tools = { finish: { description: "Ends", input: { type: "object" }, execute: (_, ctx) => ctx.endTurn() } };
const agents = {
  agent: { model, output: verdict, tools: ["finish"] },
  list: { model, output: z.array(z.string().toUpperCase()) },
  ...Object.fromEntries(protocols.map(({ model }, n) => [`provider${n}`, { model, output: verdict }])),
};
await world.worker({ agents, tools }, { env });

/** Runs one turn in a new forum, in which the model gives these answers. */
async function turnOf(given, { agent = "agent", config } = {}) {
  answers.splice(0, Infinity, ...given);
  const forum = await world.forum({ tenantId: `tenant ${model.requests.length}`, agents: [agent], config });
  const post = await forum.say("Hi");
  await world.settled();
  const [turn] = await forum.tenant.turns.list({ conversationId: forum.id });
  return { ...turn, forum, post, said: (await forum.texts()).slice(1) };
}

t.test("the value is stored with its defaults, is not forwarded, and is erased with its step", async (t) => {
  const turn = await turnOf([
    [...text("Noted").parts, ...text('{"topic": "billing"}').parts, give({ topic: "billing" })],
  ]);
  t.hasStrict(turn, { status: "done", steps: 1, output: { topic: "billing", urgency: 1 } });
  t.same(turn.said, ["Noted"]);
  t.equal(model.requests.at(-1).instructions, "");

  const { tenant } = turn.forum;
  t.match((await tenant.turns.explain(turn.post.id)).at(-1).detail, "its output is in yoke.turns");
  await tenant.conversations.eraseMessage((await tenant.tools.listCalls({ turnId: turn.id }))[0].messageId);
  t.equal((await tenant.turns.get(turn.id)).output, null);
  t.same(await rowsHolding(world.db, "billing"), {});
});

t.test("JSON that is written as text counts, and prose or a wrong value is sent back unseen", async (t) => {
  const turn = await turnOf(["It is about billing.", [], '{"topic": "sport"}', '```json\n{"topic": "technical"}\n```']);
  t.hasStrict(turn, { status: "done", steps: 4, output: { topic: "technical", urgency: 1 } });
  t.same(turn.said, []);
  t.match(model.requests.slice(-3).map(lastOf), [/Nobody saw that answer/, /Nobody saw that answer/, /input\.topic/]);
});

t.test("viewers get no draft of a value, as they do of another agent's text", async (t) => {
  const forums = [await world.forum(), await world.forum({ tenantId: "plain", config: { output: null } })];
  const holds = [createHold(), createHold()];
  for (const [n, forum] of forums.entries()) {
    await world.db.query("insert into yoke_private.watched_forums values ($1, $2, 'infinity')", [
      forum.tenantId,
      forum.id,
    ]);
    answers.push(async ({ onText }) => {
      onText('{"topic": ');
      await holds[n].wait();
      return '{"topic": "technical"}';
    });
    await forum.say("Hi");
    await holds[n].reached;
  }
  const drafted = () => world.db.query("select distinct forum_id from yoke_private.draft_chunks");
  await until(async () => (await drafted()).length > 0);
  t.same(await drafted(), [{ forum_id: forums[1].id }]);
  for (const hold of holds) hold.release();
  await world.settled();
});

t.test("five wrong values fail the turn, and a retry gets five more", async (t) => {
  const wrong = (count) => Array.from({ length: count }, () => [give({})]);
  const turn = await turnOf(wrong(9));
  t.match(turn, { status: "failed", steps: 5, output: null, error: /no output that fits.*input\.topic/ });
  t.match(turn.said, [/^Sorry/]);
  answers.push([give({ topic: "billing" })]);
  await turn.forum.tenant.turns.retry(turn.id);
  await world.settled();
  t.match(await turn.forum.tenant.turns.get(turn.id), { status: "done", steps: 10, output: { topic: "billing" } });
});

t.test("neither a tool's endTurn nor a value beside other calls ends the turn", async (t) => {
  const turn = await turnOf([[call("finish"), give({ topic: "billing" })], [give({ topic: "technical" })]]);
  t.match(turn, { status: "done", steps: 2, output: { topic: "technical" } });
  t.match(lastOf(model.requests.at(-1)), "once and by itself");
});

t.test("a schema may describe something other than an object, also in a stored config", async (t) => {
  t.same((await turnOf([[call("give_value", { value: ["a"] })]], { agent: "list" })).output, ["A"]);
  t.equal((await turnOf(["spam"], { config: { output: { enum: ["spam", "ham"] } } })).output, "spam");
  const nested = {
    type: "array",
    items: { anyOf: [{ $ref: "#/$defs/n" }, { $ref: "#" }] },
    $defs: { n: { type: "integer" } },
  };
  t.match(await turnOf(['[["x"]]', "[1, [2]]"], { config: { output: nested } }), { steps: 2, output: [1, [2]] });
  t.match(await turnOf(["Hello"], { config: { output: null } }), { output: null, said: ["Hello"] });
});

t.test("a long number keeps its digits", async (t) => {
  const output = { type: "object", properties: { id: { type: "integer" } } };
  const { id } = await turnOf(['{"id": 12345678901234567891}'], { config: { output } });
  t.same(await world.db.one("select output ->> 'id' as id from yoke.turns where id = $1", [id]), {
    id: "12345678901234567891",
  });
});

t.test("a schema that cannot be used is refused with its field's name", async (t) => {
  for (const [output, cause] of [
    [{ type: "object", properties: { a: { $ref: "#/nothing" } } }, /agents\.a\.output.*names nothing/],
    [{ type: "array", items: z.string() }, /agents\.a\.output.*z\.object/],
    [{ description: "x".repeat(50_000) }, /agents\.a\.output.*50000 characters/],
    ["text", /agents\.a\.output.*must be a zod schema/],
  ]) {
    await t.rejects(world.worker({ agents: { a: { model, output } } }), cause);
  }
});

for (const [n, { model }] of protocols.entries()) {
  t.test(`${model} gives an output after it was sent back`, async (t) => {
    wire.push(
      { content: "Billing, I think." },
      { toolCalls: [{ name: "give_output", arguments: '{"topic":"billing"}' }] },
    );
    const turn = await turnOf([], { agent: `provider${n}` });
    t.hasStrict(turn, { status: "done", steps: 2, output: { topic: "billing", urgency: 1 } });
    t.same(turn.said, []);
  });
}
