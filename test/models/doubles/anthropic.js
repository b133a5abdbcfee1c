import { demand, demandPairs, namedSse, piecesOf, sign, withoutCacheMarks } from "./rules.js";

const ofType = (wanted, field) => (message) =>
  message.content.filter(({ type }) => type === wanted).map((b) => b[field]);

/** Thinking is bound to everything before it. */
const signatureAt = ({ system, tools, messages }, index) =>
  sign(withoutCacheMarks([system, tools, messages.slice(0, index)]));

export const anthropic = {
  path: /\/messages$/,
  error: (message) => ({ type: "error", error: { type: "invalid_request_error", message } }),
  blocks: ({ system = [], messages }) => [...system, ...messages.flatMap(({ content }) => content)],

  check(body, headers) {
    const { messages, max_tokens } = body;
    demand(headers["x-api-key"] && headers["anthropic-version"], "x-api-key header is required", 401);
    demand(max_tokens > 0, "max_tokens: Field required");
    demand(messages[0].role === "user" && messages.at(-1).role === "user", "The conversation must end with the user");
    demandPairs(messages, ofType("tool_use", "id"), ofType("tool_result", "tool_use_id"));
    demand(this.blocks(body).filter((block) => block.cache_control).length <= 4, "At most 4 blocks with cache_control");
    for (const [index, { content }] of messages.entries()) {
      demand(content.length > 0, `messages.${index}: all messages must have non-empty content`);
      for (const { type, text, id, signature, source } of content) {
        demand(type !== "text" || text.trim(), "text content blocks must contain non-whitespace text");
        demand(type !== "tool_use" || /^[\w-]+$/.test(id), "tool_use.id: String should match pattern");
        const isBound = type !== "thinking" || signature === signatureAt(body, index);
        demand(isBound, `messages.${index}: thinking block is bound to a different conversation`);
        const isLocked = type === "document" && atob(source.data).includes("/Encrypt");
        demand(!isLocked, `messages.${index}: The PDF specified is password protected.`);
      }
    }
  },

  stream({ reasoning, text, calls = [] }, body) {
    const blocks = [];
    if (reasoning) {
      const signed = { type: "signature_delta", signature: signatureAt(body, body.messages.length) };
      const deltas = piecesOf(reasoning).map((thinking) => ({ type: "thinking_delta", thinking }));
      blocks.push([{ type: "thinking", thinking: "" }, [...deltas, signed]]);
    }
    if (text) blocks.push([{ type: "text", text: "" }, piecesOf(text).map((text) => ({ type: "text_delta", text }))]);
    for (const { id, name, input } of calls) {
      const deltas = piecesOf(input).map((partial_json) => ({ type: "input_json_delta", partial_json }));
      blocks.push([{ type: "tool_use", id, name, input: {} }, deltas]);
    }
    const stop_reason = calls.length > 0 ? "tool_use" : "end_turn";
    return [
      { type: "message_start", message: { id: "msg_1", model: body.model, usage: { input_tokens: 70 } } },
      ...blocks.flatMap(([content_block, deltas], index) => [
        { type: "content_block_start", index, content_block },
        { type: "ping" },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 9 } },
      { type: "message_stop" },
    ].map(namedSse);
  },
};
