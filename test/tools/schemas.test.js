import { jsonSchema, tool } from "ai";
import t from "tap";
import { z } from "zod";
import * as mini from "zod/mini";
import { readConfig } from "../../dist/tasks/configuration.js";
import { createDatabase } from "../support/database.js";
import { call } from "../support/messages.js";
import { calling, createScenario } from "../support/scenario.js";
import { outcome, plan } from "./one-call.js";

const of = (v, more) => ({ type: "object", properties: { v }, ...more });

/** A property's schema, values that fit it, and values that do not. */
const dialects = [
  [{ type: "string", pattern: "^[\\w-.]+$" }, ["a-b.c"], ["a b"]],
  [{ type: "string", pattern: "^(?=.*\\d)(?<c>\\p{L})\\k<c>.(?<!x)\\1$" }, ["éé1é"], ["éa1é"]],
  [{ type: "string", pattern: "^\\(\\[[(]\\-(?:a|b)+?$" }, ["([(-ab"], ["("]],
  [{ type: "string", enum: ["a"], nullable: true }, ["a", null], ["b"]],
  [{ allOf: [{ type: "string" }], nullable: true }, ["a", null], [1]],
  [{ type: "number", minimum: 0, exclusiveMinimum: true, maximum: 5, exclusiveMaximum: false }, [0.5, 5], [0, 6]],
  [
    { type: "array", items: [{ type: "string" }, { $ref: "#/properties/v/items/0" }], additionalItems: false },
    [["a", "b"]],
    [
      ["a", 1],
      ["a", "b", "c"],
    ],
  ],
  [
    { dependencies: { a: ["b"] }, properties: { c: { type: "string", required: true } } },
    [{ c: "" }],
    [{}, { a: 1, c: "" }],
  ],
  [{ $id: "Node", type: "object", properties: { next: { $ref: "Node" } } }, [{ next: {} }], [{ next: 1 }]],
  [{ type: "string", description: null, examples: "a", maxLength: null, $async: true, id: "x" }, ["a"], [1]],
  [{ type: "number", multipleOf: 0.01 }, [19.99, 0], [19.999]],
  [{ type: "object", required: ["constructor"] }, [{ constructor: 1 }], [{}]],
  [
    { type: "array", uniqueItems: true },
    [[1, "1", [1]]],
    [
      [
        { a: 1, b: 2 },
        { b: 2, a: 1 },
      ],
    ],
  ],
  [{ type: "string", format: "idn-email" }, ["é@exämple.com"], ["é"]],
  [{ type: "string", format: "made-up" }, ["a"], []],
];

const broken = [
  { type: "text" },
  { type: "string", pattern: "(a" },
  { type: "string", pattern: "[a" },
  { type: "string", pattern: "(?P<name>a)" },
  { type: "string", maxLength: "5" },
  { enum: "a" },
  { anyOf: [] },
  { required: "a" },
  "string",
  { $ref: "#/$defs/missing" },
  { $ref: "https://example.invalid/schema.json" },
  { $ref: "#/properties/v" },
  { anyOf: [{ type: "string" }, { not: { $ref: "#/properties/v" } }] },
];

t.test("a JSON Schema of any draft, or from OpenAPI, takes valid calls and no others", async (t) => {
  for (const [schema, good, bad] of dialects) {
    for (const v of good) t.strictSame(await outcome(of(schema), { v }), { v }, JSON.stringify(schema));
    for (const v of bad) t.match(await outcome(of(schema), { v }), /input is invalid\. input\/v/, JSON.stringify(v));
  }
});

t.test("the file and tool_define refuse the same schemas, and say where the fault is", async (t) => {
  const db = await createDatabase(t);
  const define = (schema) => db.query("select from yoke.tool_define('x', '', $1)", [JSON.stringify(of(schema))]);
  for (const schema of broken) {
    const name = JSON.stringify(schema);
    t.throws(() => readConfig({ tools: { x: { description: "", input: of(schema) } } }), /tools\.x\.input: /, name);
    await t.rejects(define(schema), { code: "YK400", message: /^input_schema .*(properties\/v|\$ref)/ }, name);
  }
  for (const [schema] of dialects) await t.resolves(define(schema), JSON.stringify(schema));
  await t.resolves(define({ type: "array", items: { $ref: "#" } }), "a tree");
});

t.test("a default fills in what a call leaves out, unless it breaks the schema itself", async (t) => {
  const unit = { type: "string", default: "kg" };
  t.strictSame(await outcome(of(unit, { required: ["v"] }), {}), { v: "kg" });
  t.strictSame(await outcome(of({ type: "array", items: of(unit) }), { v: [{}, { v: "g" }] }), {
    v: [{ v: "kg" }, { v: "g" }],
  });
  t.strictSame(await outcome(of({ type: "string", default: null }), {}), {});
  t.strictSame(await outcome(of({ type: "string", default: 0 }), {}), {});
});

t.test("z.toJSONSchema's result, zod/mini and other Standard Schemas are accepted", async (t) => {
  const order = z.object({ id: z.string(), count: z.int().default(1) });
  const standard = { "~standard": { ...order["~standard"], vendor: "other" } };
  for (const schema of [z.toJSONSchema(order), mini.object(order.shape), standard]) {
    t.strictSame(await outcome(schema, { id: "a" }), { id: "a", count: 1 });
    t.match(await outcome(schema, { id: 1 }), /input.id/);
  }
});

t.test("an AI SDK tool runs with the second argument that the SDK gives it", async (t) => {
  let options;
  const tools = {
    weather: tool({
      description: "Weather",
      inputSchema: z.object({ city: z.string() }),
      async *execute({ city }, given) {
        options = given;
        yield "looking";
        yield { city, sky: "clear", cost: 3 };
      },
      toModelOutput: ({ output }) => ({ type: "text", value: `${output.city}: ${output.sky}` }),
    }),
  };
  const { world, config, worker, forum } = await createScenario(t, calling(call("weather", { city: "Lima" })));
  await worker.stop();
  await world.worker({ agents: { agent: { ...config.agents.agent, tools: ["weather"] } }, tools });
  t.equal(await forum.ask("Is it raining?"), "result: Lima: clear");
  t.hasStrict(options, { toolCallId: "call_weather", experimental_context: { tenantId: "acme" } });
  t.strictSame(options.messages, [{ role: "user", content: [{ type: "text", text: "Is it raining?" }] }]);
  t.type(options.abortSignal, AbortSignal);
});

t.test("an AI SDK tool's jsonSchema() checks its input, and needsApproval decides for each call", async (t) => {
  const amount = of({ type: "number" }, { required: ["v"] });
  const execute = () => "ok";
  async function needsApproval({ v }, { toolCallId, messages }) {
    if (v < 0) throw new Error(`no rule for ${toolCallId} after ${messages.length} message`);
    return v > 100;
  }
  const inputs = [{ v: 5 }, { v: 500 }, {}, { v: -1 }];
  t.match(await plan(tool({ inputSchema: jsonSchema(amount), execute, needsApproval }), inputs), [
    { approval: false, error: undefined },
    { approval: true },
    { error: /required property "v"/ },
    { error: /did not run.*no rule for call_3 after 1 message/ },
  ]);
  const validate = ({ v }) =>
    v === 7 ? { success: true, value: { v } } : { success: false, error: new Error("not 7") };
  const checked = tool({ inputSchema: jsonSchema(amount, { validate }), execute, needsApproval: true });
  t.match(await plan(checked, [{ v: 7 }, { v: 8 }]), [{ approval: true }, { error: /not 7/ }]);
});
