import { Ajv2020 } from "ajv/dist/2020.js";
import t from "tap";
import { z } from "zod";
import { describeTools } from "../../dist/agents/tool.js";
import { textOf } from "../../dist/core/body.js";
import { createModelResolver } from "../../dist/models/index.js";
import { text } from "../support/messages.js";
import { startRelay } from "./relay.js";
import * as rules from "./schema-rules.js";

const tree = z.object({
  name: z.string(),
  get children() {
    return z.array(tree);
  },
});
const object = (properties, more) => ({ type: "object", properties, ...more });

/** Each schema, with calls that fit it. */
const samples = {
  tuple: [z.object({ at: z.tuple([z.number(), z.string()]) }), { at: [1, "a"] }],
  union: [
    z.discriminatedUnion("kind", [
      z.strictObject({ kind: z.literal("card"), last4: z.string().length(4) }),
      z.strictObject({ kind: z.literal("bank"), iban: z.string() }),
    ]),
    { kind: "card", last4: "1234" },
    { kind: "bank", iban: "DE1" },
  ],
  both: [z.intersection(z.object({ a: z.string() }), z.object({ b: z.int().positive() })), { a: "", b: 1 }],
  tree: [
    tree,
    { name: "a", children: [{ name: "b", children: [{ name: "c", children: [{ name: "d", children: [] }] }] }] },
  ],
  loose: [
    z.object({
      any: z.any(),
      map: z.record(z.string(), z.int()),
      note: z.string().max(4000).nullable().describe("Why"),
    }),
    { any: [1, "a"], map: { a: 1 }, note: null },
  ],
  formats: [z.object({ to: z.email(), name: z.string().regex(/\p{L}/u) }), { to: "a@example.com", name: "é" }],
  "2fa": [
    object({ level: { enum: [1, 2, ""] }, ids: { type: "array" }, no: { const: false } }, { required: ["other"] }),
    { level: 2, ids: [1], no: false, other: 1 },
  ],
  names: [
    object({ "filter[id]": { type: "string", pattern: "^[\\w-.]+$" } }, { additionalProperties: false }),
    { "filter[id]": "a" },
  ],
  older: [
    object(
      {
        n: { type: "number", minimum: 0, exclusiveMinimum: true },
        home: { $ref: "#/definitions/place", nullable: true },
      },
      { definitions: { place: { type: "array", items: [{ type: "number" }], additionalItems: false } } },
    ),
    { n: 1, home: [1] },
    { home: null },
  ],
  either: [
    object({ a: { type: "string" }, b: { type: "string" } }, { anyOf: [{ required: ["a"] }, { required: ["b"] }] }),
    { b: "" },
  ],
};

function schemasIn(body) {
  const tools = JSON.parse(body).tools.map((tool) => tool.function ?? tool);
  return tools.map(({ name, input_schema, parameters }) => ({ name, schema: input_schema ?? parameters }));
}

function strictServer(t, refusals) {
  const reasons = ({ name, schema }) => refusals(schema, name).map((why) => `${name} ${why}`);
  return startRelay(t, { refuse: (body) => schemasIn(body).flatMap(reasons).join() });
}

function ask(model, env, inputs, messages = [{ role: "user", body: text("Go") }]) {
  const tools = new Map(Object.entries(inputs).map(([name, [input]]) => [name, { description: name, input }]));
  const request = { instructions: "", messages, tools: describeTools(tools).descriptions };
  return createModelResolver(env)(model).call({ ...request, signal: new AbortController().signal });
}

for (const [model, refusals] of Object.entries({
  "anthropic:claude-test": rules.anthropic,
  "openai:gpt-5": rules.openai,
  "openai-compatible:gemini-test": rules.gemini,
  "openai-compatible:qwen": rules.llamaCpp,
})) {
  t.test(`${model} takes every schema, in a form that still admits each valid call`, async (t) => {
    const { answers, sent, env } = await strictServer(t, refusals);
    answers.push({ content: "Fine" });
    t.equal(textOf(await ask(model, env, samples)), "Fine");
    const schemas = schemasIn(sent[0]);
    for (const [at, [name, [, ...calls]]] of Object.entries(samples).entries()) {
      const fits = new Ajv2020({ strict: false, validateFormats: false }).compile(schemas[at].schema);
      for (const call of calls) t.ok(fits(call), name);
    }
    t.match(schemas[1].schema, { required: ["kind"], description: /"card".*last4.*"bank".*iban/ });
    t.match(JSON.stringify(schemas), /filter\[id\].*\^\[\\+w-\.\]/, "what is taken out is told in words");
  });
}

t.test("a tool whose name Gemini refuses is called under another, and Yoke sees its own", async (t) => {
  const model = "openai-compatible:gemini-test";
  const { answers, sent, env } = await strictServer(t, rules.gemini);
  const inputs = { "2fa": [{}] };
  answers.push({ toolCalls: [{ name: "__2fa", arguments: "{}" }] }, { content: "Done" });
  const { parts } = await ask(model, env, inputs);
  t.match(parts, [{ type: "tool_call", name: "2fa" }]);
  const result = { type: "tool_result", toolCallId: parts[0].toolCallId, output: "ok" };
  await ask(model, env, inputs, [
    { role: "user", body: text("Go") },
    { role: "assistant", body: { parts } },
    { role: "tool", body: { parts: [result] } },
  ]);
  t.equal(JSON.parse(sent[1]).messages[1].tool_calls[0].function.name, "__2fa");
});

t.test("references that double at each level are not written out in full", async (t) => {
  const level = (n) => object({ left: { $ref: `#/$defs/d${n + 1}` }, right: { $ref: `#/$defs/d${n + 1}` } });
  const $defs = Object.fromEntries(Array.from({ length: 41 }, (_, n) => [`d${n}`, n < 40 ? level(n) : object({})]));
  const { answers, sent, env } = await strictServer(t, rules.gemini);
  answers.push({ content: "Fine" });
  await ask("openai-compatible:gemini-test", env, { web: [{ ...level(0), $defs }] });
  t.ok(sent[0].length < 100_000);
});
