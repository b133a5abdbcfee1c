import { textOf } from "../../dist/core/body.js";

export const text = (value, meta) => ({ parts: [{ type: "text", text: value }], ...(meta && { meta }) });
export const call = (name, input = {}, toolCallId = `call_${name}`) => ({ type: "tool_call", toolCallId, name, input });

export function partText(part) {
  if (part.type === "tool_call") return `${part.name}(${JSON.stringify(part.input)})`;
  if (part.type === "tool_result") return typeof part.output === "string" ? part.output : JSON.stringify(part.output);
  return part.text ?? `(${part.type})`;
}

/** Every part of a message, tool calls and results too. */
export const messageText = (message) => message.body.parts.map(partText).join("\n");

/** The text parts alone of a request's last message. */
export const lastText = ({ messages }) => textOf(messages.at(-1).body);

/** A model, or a strict model's script, that repeats the last message. */
export const echo = async ({ messages }) => text(`re: ${messageText(messages.at(-1))}`);
