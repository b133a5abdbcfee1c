import { LLMock } from "@copilotkit/aimock";

export const apiKey = "test-key-0123456789";

/** The three wire protocols, with the usage fields that the mock server sends for each. */
export const protocols = [
  { model: "anthropic:claude-sonnet-4-5", path: "/v1/messages", usage: { input_tokens: 70, output_tokens: 9 } },
  { model: "openai:gpt-5", path: "/v1/responses", usage: { input_tokens: 70, output_tokens: 9 } },
  {
    model: "openai-compatible:qwen3:8b",
    path: "/v1/chat/completions",
    usage: { prompt_tokens: 70, completion_tokens: 9 },
  },
];

/** The environment that sends every provider to one local server. */
export function providerEnv(url) {
  return {
    ANTHROPIC_API_KEY: apiKey,
    ANTHROPIC_BASE_URL: url,
    OPENAI_API_KEY: apiKey,
    OPENAI_BASE_URL: `${url}/v1`,
    GOOGLE_GENERATIVE_AI_API_KEY: apiKey,
    GOOGLE_GENERATIVE_AI_BASE_URL: url,
    YOKE_OPENAI_COMPATIBLE_API_KEY: apiKey,
    YOKE_OPENAI_COMPATIBLE_URL: `${url}/v1/`,
  };
}

/** Starts the mock server for one test. `answers` are given in order, one for each request. */
export async function startMockProvider(t) {
  const mock = new LLMock({ port: 0, host: "127.0.0.1", chunkSize: 4, logLevel: "silent" });
  const url = await mock.start();
  t.teardown(() => mock.stop());
  const answers = [];
  mock.addFixture({ match: { predicate: () => true }, response: () => answers.shift() });
  return { mock, answers, env: providerEnv(url) };
}
