import { startAgent } from "../lib/mastra.js";

export const start = (options) =>
  startAgent(options, "generate", (answer) => ({
    specificationVersion: "v2",
    supportedUrls: {},
    doGenerate: async ({ prompt }) => ({
      content: [{ type: "text", text: await answer(prompt) }],
      finishReason: "stop",
      usage: { inputTokens: 0, outputTokens: 0, totalTokens: 0 },
      warnings: [],
    }),
  }));
