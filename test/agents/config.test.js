import t from "tap";
import { z } from "zod";
import { resolveAgent } from "../../dist/agents/definition.js";
import { describeTools } from "../../dist/agents/tool.js";
import { createModelResolver } from "../../dist/models/index.js";
import { readConfig, schemas } from "../../dist/tasks/configuration.js";

const tool = { description: "Look up", input: z.object({ id: z.string() }), execute: () => "ok" };
const oneLine = (pattern) => ({ name: "SetupError", message: new RegExp(`^[^\\n]*${pattern.source}[^\\n]*$`) });

function resolve({ config = {}, stored = null, extraTools = {}, env = {}, name = "a" }) {
  return resolveAgent({
    name,
    config: readConfig(config),
    schemas,
    stored,
    extraTools,
    resolveModel: createModelResolver(env),
  });
}

t.test("a wrong config gets one line that names the path", async (t) => {
  const cases = [
    [{ agent: {} }, /unknown key agent:/],
    [{ agents: { a: { modle: "demo" } } }, /unknown key agents\.a\.modle/],
    [{ agents: { a: { apiKey: "secret" } } }, /unknown key agents\.a\.apiKey/],
    [{ agents: { a: { maxSteps: 0 } } }, /agents\.a\.maxSteps/],
    [{ agents: { a: { model: 5 } } }, /agents\.a\.model: must be "demo"/],
    [{ agents: { a: { failureNotice: " " } } }, /failureNotice: must not be blank/],
    [{ agents: { a: { tools: ["find order"] } } }, /agents\.a\.tools\[0\]: a tool's name/],
    [{ tools: { "find\norder": tool } }, /a tool's name must be/],
    [{ tools: { x: { ...tool, execute: "run" } } }, /tools\.x\.execute: must be a function/],
    [{ tools: { x: { ...tool, inputSchema: {} } } }, /unknown key tools\.x\.inputSchema/],
    [{ tools: { x: { ...tool, input: undefined } } }, /tools\.x\.input: must be a zod schema/],
    [{ tools: { x: { ...tool, input: z.string() } } }, /tools\.x\.input: must describe an object/],
    [{ tools: { x: { ...tool, input: { id: z.string() } } } }, /tools\.x\.input: must be wrapped in z\.object/],
    [{ tools: { x: { ...tool, input: { type: z.string() } } } }, /tools\.x\.input: must be wrapped in z\.object/],
    [{ tools: { x: { ...tool, timeoutMs: 2 ** 31 } } }, /tools\.x\.timeoutMs/],
    [undefined, /expected object/],
  ];
  for (const [config, message] of cases) t.throws(() => readConfig(config), oneLine(message));
});

t.test("a definition has safe defaults", async (t) => {
  t.strictSame(resolve({ stored: { model: "demo" } }).definition, {
    model: "demo",
    instructions: "",
    tools: [],
    maxSteps: 20,
    contextTokens: 100_000,
    failureNotice: "Sorry, something went wrong and I could not answer.",
    cutOffNotice: "[This answer was cut off.]",
    respond: "always",
    turnPer: "conversation",
    forward: "all",
    maxTokensPerDay: null,
    maxCostPerDay: null,
    maxChainTurns: 8,
    modelTimeoutMs: 300_000,
    retryForMs: 900_000,
    holdTimeoutMs: 604_800_000,
  });
});

t.test("the stored config overlays the file's entry, field by field", async (t) => {
  const config = { agents: { a: { model: "demo", instructions: "File", maxSteps: 3 } } };
  const { definition } = resolve({ config, stored: { instructions: "Tenant", failureNotice: null } });
  t.hasStrict(definition, { model: "demo", instructions: "Tenant", maxSteps: 3, failureNotice: null });
});

t.test("tools come from the file first, in the listed order", async (t) => {
  const extraTools = { find: { ...tool, description: "SQL" }, refund: { description: "", input: {}, sql: true } };
  const agent = resolve({
    config: { tools: { find: tool } },
    stored: { model: "demo", tools: ["refund", "find"] },
    extraTools,
  });
  t.strictSame(describeTools(agent.tools).descriptions, [
    { name: "refund", description: "", inputSchema: { type: "object", properties: {} } },
    {
      name: "find",
      description: "Look up",
      inputSchema: { type: "object", properties: { id: { type: "string" } }, required: ["id"] },
    },
  ]);
});

t.test("an agent that cannot run gets one line with the cause and the fix", async (t) => {
  const cases = [
    [{}, /Agent "a" has no model/],
    [{ name: "constructor" }, /has no model: .* of exactly that name/],
    [{ stored: [] }, /must be a JSON object/],
    [{ stored: { modle: "demo" } }, /unknown key modle/],
    [{ stored: { model: "demo", baseURL: "http://127.0.0.1" } }, /unknown key baseURL/],
    [{ stored: { model: { doStream: 1, specificationVersion: "v3" } } }, /model: must be "demo"/],
    [{ stored: { model: "demo", tools: ["toString"] } }, /unknown tool "toString"/],
    [{ stored: { model: "gemini:pro" } }, /Unknown model "gemini:pro"/],
    [{ stored: { model: "openai:" } }, /Unknown model/],
    [{ stored: { model: "anthropic:m" }, env: { ANTHROPIC_API_KEY: " " } }, /needs ANTHROPIC_API_KEY/],
    [{ stored: { model: "openai:m" } }, /needs OPENAI_API_KEY/],
    [{ stored: { model: "openai-compatible:llama3:8b" } }, /needs YOKE_OPENAI_COMPATIBLE_URL/],
    [
      { stored: { model: "openai-compatible:m" }, env: { YOKE_OPENAI_COMPATIBLE_URL: "localhost:11434" } },
      /must be a URL/,
    ],
  ];
  for (const [sources, message] of cases) t.throws(() => resolve(sources), oneLine(message));
});
