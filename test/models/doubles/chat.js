import { demand, demandPairs, demandTurns, piecesOf, sse } from "./rules.js";

export const chunk = (delta, finish_reason = null) => ({ id: "c1", choices: [{ index: 0, delta, finish_reason }] });

/** Chat Completions on a server whose template is as strict as Mistral's, and fails as llama.cpp's do. */
export const chat = {
  path: /\/chat\/completions$/,
  error: (message, code) => ({ error: { message, code, type: code < 500 ? "invalid_request_error" : "server_error" } }),
  blocks: ({ messages }) => messages,

  check({ messages }) {
    const talk = messages[0].role === "system" ? messages.slice(1) : messages;
    demandPairs(
      talk,
      ({ tool_calls = [] }) => tool_calls.map(({ id }) => id),
      ({ tool_call_id }) => (tool_call_id ? [tool_call_id] : []),
    );
    const spoken = talk.filter(({ role, tool_calls }) => role !== "tool" && !tool_calls);
    demandTurns(spoken, "Jinja Exception: After the optional system message, conversation roles must alternate", 500);
    for (const { role, content, tool_calls } of talk) {
      demand(role !== "system", "Unexpected role 'system'");
      demand(content?.length > 0 || tool_calls?.length > 0, "A message must have content or tool_calls");
      for (const { id, function: call } of tool_calls ?? []) {
        demand(id.length <= 40, "Invalid tool call id: string too long");
        demand(typeof call.arguments === "string" && JSON.parse(call.arguments), "arguments must be JSON text");
      }
    }
  },

  stream({ reasoning, reasoningField = "reasoning_content", text, calls = [] }) {
    return [
      chunk({ role: "assistant", content: "" }),
      ...piecesOf(reasoning).map((piece) => chunk({ [reasoningField]: piece })),
      ...piecesOf(text).map((content) => chunk({ content })),
      ...calls.flatMap(({ id, name, input, ...more }, index) => [
        chunk({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" }, ...more }] }),
        ...piecesOf(input).map((piece) => chunk({ tool_calls: [{ index, function: { arguments: piece } }] })),
      ]),
      chunk({}, calls.length > 0 ? "tool_calls" : "stop"),
      { id: "c1", choices: [], usage: { prompt_tokens: 70, completion_tokens: 9, total_tokens: 79 } },
      "[DONE]",
    ].map(sse);
  },
};
