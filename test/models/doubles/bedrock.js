import { crc32 } from "node:zlib";
import { demand, demandPairs, demandTurns, piecesOf, sign } from "./rules.js";

const idsIn = (field) => (message) => message.content.flatMap((block) => block[field]?.toolUseId ?? []);

/** One message of AWS's binary event stream: two lengths, a checksum, the headers, the payload and a checksum. */
function frame([type, payload]) {
  const word = (number) => Buffer.from([number >>> 24, number >>> 16, number >>> 8, number]);
  const headers = Buffer.concat(
    Object.entries({ ":message-type": "event", ":event-type": type }).map(([name, value]) =>
      Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)]),
    ),
  );
  const json = Buffer.from(JSON.stringify(payload));
  const prelude = Buffer.concat([word(16 + headers.length + json.length), word(headers.length)]);
  const message = Buffer.concat([prelude, word(crc32(prelude)), headers, json]);
  return Buffer.concat([message, word(crc32(message))]);
}

/** Converse, with the rules that it has for any of its models. */
export const bedrock = {
  path: /^\/model\/[^/]+\/converse-stream$/,
  contentType: "application/vnd.amazon.eventstream",
  error: (message) => ({ message }),
  blocks: ({ system = [], messages }) => [...system, ...messages.flatMap(({ content }) => content)],

  check({ messages, toolConfig }, headers) {
    demand(/^AWS4-HMAC-SHA256 /.test(headers.authorization), "Missing Authentication Token", 403);
    const signed = /SignedHeaders=([^,]+)/.exec(headers.authorization)[1].split(";");
    demand(
      signed.every((name) => name in headers),
      "The request signature we calculated does not match",
      403,
    );
    demandTurns(messages, "A conversation must alternate between user and assistant roles");
    demandPairs(messages, idsIn("toolUse"), idsIn("toolResult"));
    const names = new Set();
    for (const { content } of messages) {
      demand(content.length > 0, "The content field in the Message object is empty");
      const isMixed = content.some((block) => block.toolResult) && !content.every((block) => block.toolResult);
      demand(!isMixed, "Conversation blocks and tool result blocks cannot be provided in the same turn");
      for (const { text, toolUse, document, reasoningContent } of content) {
        demand(text === undefined || text.trim(), "The text field in the ContentBlock object is blank");
        demand(!toolUse || toolConfig, "The toolConfig field must be defined when using toolUse content blocks");
        const thought = reasoningContent?.reasoningText;
        demand(!thought || thought.signature === sign(thought.text), "Invalid signature in thinking block");
        if (!document) continue;
        demand(/^[A-Za-z0-9()[\]-]+( [A-Za-z0-9()[\]-]+)*$/.test(document.name), "The document file name is invalid");
        demand(!names.has(document.name), "Messages can't contain duplicate document names");
        names.add(document.name);
      }
    }
  },

  stream({ reasoning, text, calls = [] }) {
    const thoughts = reasoning && [{ text: reasoning }, { signature: sign(reasoning) }];
    const blocks = [
      ...(thoughts ? [[null, thoughts.map((reasoningContent) => ({ reasoningContent }))]] : []),
      ...(text ? [[null, piecesOf(text).map((text) => ({ text }))]] : []),
      ...calls.map(({ id, name, input }) => [{ toolUse: { toolUseId: id, name } }, [{ toolUse: { input } }]]),
    ];
    return [
      ["messageStart", { role: "assistant" }],
      ...blocks.flatMap(([start, deltas], contentBlockIndex) => [
        ...(start ? [["contentBlockStart", { contentBlockIndex, start }]] : []),
        ...deltas.map((delta) => ["contentBlockDelta", { contentBlockIndex, delta }]),
        ["contentBlockStop", { contentBlockIndex }],
      ]),
      ["messageStop", { stopReason: calls.length > 0 ? "tool_use" : "end_turn" }],
      ["metadata", { usage: { inputTokens: 70, outputTokens: 9, totalTokens: 79 } }],
    ].map(frame);
  },
};
