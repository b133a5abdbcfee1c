import t from "tap";
import { modelNames } from "./doubles/index.js";
import { setUp, weatherCall } from "./doubles/scene.js";

for (const name of modelNames) {
  t.test(`${name}: a turn with a tool streams its text and reports usage`, async (t) => {
    const { answers, transcript, agent, requests, refusals } = await setUp(t, name);
    answers.push(
      { reasoning: "Let me look", reasoningField: "reasoning", calls: [weatherCall()] },
      { text: "It is sunny in Lima. ☀️" },
    );
    transcript.post("Weather?");
    const first = await transcript.advance(agent);
    t.match(first.parts.at(-1), { name: "weather", input: { city: "Lima" } });
    t.match(first.parts[0], { type: "reasoning", text: "Let me look" });
    t.strictSame(first.usage, { inputTokens: 70, outputTokens: 9 });
    transcript.result(first.calls[0].toolCallId, "22 degrees");
    let draft = "";
    const second = await transcript.advance(agent, { onText: (delta) => (draft += delta) });
    t.strictSame([second.parts.at(-1).text, draft], Array(2).fill("It is sunny in Lima. ☀️"));
    t.match(JSON.stringify(requests.at(-1).blocks.at(-1)), "22 degrees");
    t.strictSame(refusals(), []);
  });
}

t.test("providerOptions from a stored config reach each provider", async (t) => {
  const { agentWith, models, ask, sent, refusals } = await setUp(t, "openai");
  const effort = { reasoningEffort: "low" };
  const cases = [
    ["anthropic", { anthropic: { effort: "low" } }, { output_config: { effort: "low" } }],
    ["openai", { openai: effort }, { reasoning: { effort: "low" }, store: false }],
    ["azure", { azure: effort }, { reasoning: { effort: "low" }, store: false }],
    ["azure", { openai: effort }, { reasoning: { effort: "low" }, store: false }],
    ["compatible", { openaiCompatible: effort }, { reasoning_effort: "low" }],
    ["openrouter", { openrouter: { reasoning: { effort: "low" } } }, { reasoning: { effort: "low" } }],
    [
      "google",
      { google: { thinkingConfig: { thinkingLevel: "low" } } },
      { generationConfig: { thinkingConfig: { thinkingLevel: "low" } } },
    ],
    [
      "bedrock",
      { bedrock: { reasoningConfig: { type: "adaptive" } } },
      { additionalModelRequestFields: { thinking: { type: "adaptive" } } },
    ],
  ];
  for (const [name, providerOptions, expected] of cases) {
    await ask("Hello", { by: agentWith({ model: models[name] }, { providerOptions }) });
    t.has(sent(), expected, name);
  }
  t.strictSame(refusals(), []);
});

t.test("the file may give any option, and a summary has it too", async (t) => {
  const providerOptions = { openaiCompatible: { top_k: 5 } };
  const { transcript, agent, ask, requests } = await setUp(t, "compatible", { providerOptions });
  for (const post of ["One", "Two", "Three"]) await ask(post);
  t.ok(await transcript.compact(agent));
  t.strictSame(
    requests.map(({ body }) => body.top_k),
    [5, 5, 5, 5],
  );
});

t.test("a stored config may give only listed options", async (t) => {
  const { agentWith, url } = await setUp(t, "anthropic");
  const cases = [
    [{ anthropic: { mcpServers: [{ type: "url", name: "x", url }] } }, /file may set.*mcpServers/],
    [{ anthropic: { thinking: { type: "enabled", headers: {} } } }, /file may set.*thinking\.headers/],
    [{ openai: { store: true } }, /file may set providerOptions\.openai\.store/],
    [{ openaiCompatible: { model: "dearer" } }, /file may set/],
    [{ gateway: { order: [] } }, /file may set providerOptions\.gateway/],
    [{ openai: { reasoningEffort: url } }, /reasoningEffort: must be one word/],
    ["low", /providerOptions/],
  ];
  for (const [providerOptions, message] of cases) t.throws(() => agentWith({}, { providerOptions }), message);
});
