import fc from "fast-check";
import t from "tap";
import { z } from "zod";
import * as yoke from "../../dist/index.js";
import { protocols } from "../models/mock-provider.js";
import { call } from "../support/messages.js";
import { calling, createScenario } from "../support/scenario.js";
import { serve } from "../support/server.js";
import { until } from "../support/until.js";
import { createWorld } from "../support/world.js";
import { outcome, plan } from "./one-call.js";
import { startRelay } from "./relay.js";

const [id, total, rate] = ["9007199254740993", "1234567890123456789", "0.1234567890123456789012"];
const of = (v) => ({ type: "object", properties: { v } });

t.test("JSON is read and written back with every number's value", async (t) => {
  const { ExactNumber, parseJson, stringifyJson } = yoke;
  const long = fc.stringMatching(/^-?[1-9]\d{17,25}(\.\d{0,9})?[1-9]$/).map((digits) => new ExactNumber(digits));
  const tricky = fc.constantFrom(id, `\\"${id}`, "\\", `:${id},"`);
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      long,
      tricky,
      fc.jsonValue({ maxDepth: 1 }),
      fc.array(tie("value"), { maxLength: 4 }),
      fc.dictionary(tricky, tie("value")),
    ),
  }));
  const isKept = (given) => stringifyJson(parseJson(stringifyJson(given))) === stringifyJson(given);
  t.doesNotThrow(() => fc.assert(fc.property(value, isKept), { seed: 1, numRuns: 300 }));
  t.strictSame(parseJson(`[0.30000000000000004, 1.500000000000000000, 1e300, "${id}"]`), [0.1 + 0.2, 1.5, 1e300, id]);
  t.strictSame(parseJson("[1e399,1e-399]").map(String), ["1e399", "1e-399"]);
  t.equal(stringifyJson(parseJson(`{"__proto__":${id}}`)), `{"__proto__":${id}}`);
  t.equal(JSON.stringify(parseJson(id)), `"${id}"`);
  t.throws(() => parseJson("[1e131000]"), /exponent must be between/);
  t.throws(() => parseJson(`{${id}: 1}`), SyntaxError);
});

for (const { model } of protocols) {
  t.test(`a SQL tool and ${model} get each other's digits`, async (t) => {
    // The mock would round the numbers itself.
    const edit = (answer) => answer.replaceAll('\\"ID\\"', id).replaceAll('\\"RATE\\"', rate);
    const { answers, sent, env } = await startRelay(t, { edit });
    const world = await createWorld(t);
    await world.db.query(`
      create table closed (id bigint, rate numeric);
      create function close_order(input jsonb, context jsonb) returns jsonb language sql security definer as $$
        insert into public.closed values ((input -> 'id')::bigint, (input -> 'rate')::numeric)
        returning jsonb_build_object('total', ${total})
      $$;
      select from yoke.tool_define('close', '', handler => 'close_order', input_schema =>
        '{"type": "object", "properties": {"id": {"type": "integer", "maximum": 9223372036854775807}}}')`);
    await world.worker({ agents: { agent: { model, tools: ["close"] } } }, { env });
    answers.push({ toolCalls: [{ name: "close", arguments: '{"id":"ID","rate":"RATE"}' }] }, { content: "Closed" });
    t.equal(await (await world.forum()).ask("Close it"), "Closed");
    t.same(await world.db.query("select id::text, rate::text from closed"), [{ id, rate }]);
    for (const digits of [id, rate, total, "9223372036854775807"]) t.match(sent[1], digits);
  });
}

t.test("an external tool and its approver get the digits, through the client and over HTTP", async (t) => {
  const input = z.object({ id: z.number(), rate: z.number(), count: z.int().default(1) });
  const calls = ["a", "b"].map((name) => call("ship", `{"id":${id},"rate":${rate}}`, name));
  const { world, db, forum, model } = await createScenario(t, calling(...calls), {
    tools: { ship: { input, approval: true } },
  });
  const { api } = await serve(t, world);
  const send = async (path, body) => (await api.fetch(path, { method: body && "POST", body })).text();
  const { tools } = forum.tenant;
  await forum.say("Ship them");
  await forum.turnWith("waiting");
  t.match(await send("/approvals"), `"input":{"id":${id},"rate":${rate},"count":1}`);
  for (const approval of await tools.listApprovals()) await tools.approve(approval.id, { decidedBy: "test" });

  const [first] = await tools.claim(["ship"]);
  t.equal(`${first.input.id}`, id);
  await tools.complete(first.id, { same: first.input.id });
  const second = await send("/tool-calls/claim", '{"names":["ship"]}');
  t.match(second, `"id":${id},`);
  await send(`/tool-calls/${JSON.parse(second).items[0].id}/complete`, `{"output":${total}}`);
  await forum.turnWith("done");
  const outputs = "select body #>> '{parts,0,output}' as output from yoke.messages where body @? '$.parts.output'";
  t.same(await db.query(`${outputs} order by seq`), [{ output: `{"same": ${id}}` }, { output: total }]);
  t.match(yoke.stringifyJson(model.requests.at(-1).messages), new RegExp(`"same":${id}\\b.*"output":${total}\\b`));
});

t.test("metadata keeps its digits, from HTTP to a tool's context and back", async (t) => {
  const tools = { whose: (_, { conversation }) => conversation.metadata };
  const { world, db, forum } = await createScenario(t, calling(call("whose")), { tools });
  const { api } = await serve(t, world);
  const created = await api.fetch("/conversations", { method: "POST", body: `{"metadata":{"order":${id}}}` });
  t.match(await created.text(), `"order":${id}}`);
  await db.query(`update yoke.conversations set metadata = '{"order": ${id}}' where id = $1`, [forum.id]);
  await forum.say("Whose?");
  const stored = "select body #>> '{parts,0,output}' as output from yoke.messages where body @? '$.parts.output'";
  t.same(await until(async () => (await db.query(stored))[0]), { output: `{"order": ${id}}` });
});

t.test("a TypeScript tool gets the exact value or does not run", async (t) => {
  const given = (schema, digits) => outcome(schema, `{"v":${digits}}`);
  // The last prints as it is written, though no JavaScript number has that value.
  for (const digits of [id, "1234567890123456800"]) {
    t.strictSame(await given(z.object({ v: z.coerce.bigint() }), digits), { v: BigInt(digits) });
    t.strictSame(await given(z.object({ v: z.string() }), digits), { v: digits });
  }
  const numbers = [z.object({ v: z.number() }), z.object({ v: z.coerce.number() }), of({ type: "number" })];
  for (const schema of numbers) {
    for (const digits of [id, rate]) t.match(await given(schema, digits), `${digits} has more digits than`);
    t.strictSame(await given(schema, "19.90"), { v: 19.9 });
  }
  t.match(await given(numbers[1], `"${id}"`), /more digits/, "a string that would be coerced");
});

t.test("a JSON Schema judges a long number by all its digits", async (t) => {
  const errorOf = async (schema, v) => (await plan({ input: of(schema) }, [`{"v":${v}}`]))[0].error;
  t.equal(await errorOf({ type: "array", uniqueItems: true }, `[${id}, 9007199254740992]`), undefined);
  t.match(await errorOf({ maximum: 100 }, "100.000000000000000001"), /at most 100/);
  t.match(await errorOf({ enum: [9007199254740992] }, id), /one of/);
  t.match(await errorOf({ type: "integer" }, `${id}.5`), /multiple of 1/);
  t.match(await errorOf({}, `0.${"1".repeat(20_000)}`), /too large/);
});
