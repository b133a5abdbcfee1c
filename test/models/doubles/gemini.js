import { demand, demandTurns, piecesOf, sign, sse } from "./rules.js";

const namesIn = (message, field) => message?.parts.flatMap((part) => part[field]?.name ?? []).join() ?? "";

export const gemini = {
  path: /^\/v1beta\/models\/[^/]+:streamGenerateContent\?alt=sse$/,
  error: (message, code) => ({ error: { code, message, status: "INVALID_ARGUMENT" } }),
  blocks: ({ systemInstruction, contents }) => [systemInstruction, ...contents.flatMap(({ parts }) => parts)],

  check({ contents }, headers) {
    demand(headers["x-goog-api-key"], "Method doesn't allow unregistered callers", 403);
    demandTurns(contents, "Please ensure that multiturn requests alternate between user and model");
    const turnStart = contents.findLastIndex(({ role, parts }) => role === "user" && parts.some(({ text }) => text));
    for (const [index, message] of contents.entries()) {
      demand(message.parts.length > 0, `contents[${index}].parts must not be empty`);
      const isPaired = namesIn(message, "functionResponse") === namesIn(contents[index - 1], "functionCall");
      demand(isPaired, "Please ensure that function response turn comes immediately after a function call turn");
      const { functionCall, thoughtSignature } = message.parts.find((part) => part.functionCall) ?? {};
      if (!functionCall) continue;
      demand(thoughtSignature || index < turnStart, "Function call is missing a thought_signature");
      const valid = [undefined, "skip_thought_signature_validator", sign(functionCall.name)];
      demand(valid.includes(thoughtSignature), "Corrupted thought signature");
    }
  },

  stream({ reasoning, text, calls = [] }) {
    const parts = [
      ...(reasoning ? [{ text: reasoning, thought: true }] : []),
      ...piecesOf(text).map((text) => ({ text })),
      ...calls.map(({ name, input }, index) => ({
        functionCall: { name, args: JSON.parse(input) },
        thoughtSignature: index === 0 ? sign(name) : undefined,
      })),
    ];
    const usageMetadata = { promptTokenCount: 70, candidatesTokenCount: 9, totalTokenCount: 79 };
    return [
      ...parts.map((part) => ({ candidates: [{ content: { role: "model", parts: [part] } }] })),
      { candidates: [{ content: { role: "model", parts: [] }, finishReason: "STOP" }], usageMetadata },
    ].map((event) => sse(event).replaceAll("\n", "\r\n"));
  },
};
