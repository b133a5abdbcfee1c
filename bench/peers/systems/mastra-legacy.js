import { startAgent } from "../lib/mastra.js";

export const start = (options) =>
  startAgent(options, "generateLegacy", (answer) => ({
    specificationVersion: "v1",
    doGenerate: async ({ prompt }) => ({
      text: await answer(prompt),
      finishReason: "stop",
      usage: { promptTokens: 0, completionTokens: 0 },
      rawCall: { rawPrompt: null, rawSettings: {} },
    }),
  }));
