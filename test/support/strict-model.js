import { createHash } from "node:crypto";
import { echo, messageText, partText } from "./messages.js";

export { echo, messageText };

/**
 * A model function that refuses what real providers refuse, with the HTTP 400 that they would give.
 *
 * `script(request)` answers a step, and `summarise(request)` a summary call, each with a string, a list of parts or a
 * whole response. `window` is the most tokens that a request may have, as `tokenize(text)` counts them.
 * The function keeps `requests` (those it accepted), `refusals` (why it refused the others) and `overflows` (a count).
 */
export function strictModel(script = echo, options = {}) {
  const {
    window = Infinity,
    tokenize = (text) => Math.ceil(text.length / 4),
    summarise = () => "A summary.",
  } = options;
  const model = async (request) => {
    const fault = faultIn(request);
    if (fault) {
      model.refusals.push(fault);
      throw badRequest(fault);
    }
    const inputTokens = tokenize(promptText(request));
    if (inputTokens > window) {
      model.overflows++;
      throw badRequest(`prompt is too long: ${inputTokens} tokens > ${window} maximum`);
    }
    model.requests.push(request);
    const answer = await (request.purpose === "summary" ? summarise : script)(request);
    const parts = typeof answer === "string" ? [{ type: "text", text: answer }] : answer;
    const response = Array.isArray(parts) ? { parts } : answer;
    return { usage: { inputTokens, outputTokens: tokenize(response.parts.map(partText).join("")) }, ...response };
  };
  return Object.assign(model, { requests: [], refusals: [], overflows: 0 });
}

/** Signs a part. Any strict model, in any process, refuses it if it comes back changed. */
export function signed(part) {
  return { ...part, providerData: { strictSignature: signatureOf(part) } };
}

/** Everything that a request shows the model. */
export function promptText({ instructions, tools, messages }) {
  const spoken = messages.map((message) => `${message.author ?? message.role}: ${messageText(message)}`);
  return [instructions, ...tools.map((tool) => JSON.stringify(tool)), ...spoken].join("\n");
}

/** Why a provider would refuse the request, or undefined. */
export function faultIn({ messages }) {
  if (messages[0]?.role !== "user") return "the first message must be the user's";
  if (messages.at(-1).role === "assistant") return "the last message must not be the assistant's";
  const usedIds = new Set();
  const openIds = new Set();
  for (const [index, { role, body }] of messages.entries()) {
    const at = `messages[${index}]`;
    if (role !== "tool" && openIds.size > 0) return `${at} comes before the result of ${[...openIds]}`;
    if (body.parts.every((part) => part.type === "reasoning")) return `${at} has no content`;
    if (role === "tool" && body.parts[0].type !== "tool_result") return `${at} does not begin with a result`;
    for (const part of body.parts) {
      const fault = faultInPart(role, part, usedIds, openIds);
      if (fault) return `${at} has ${fault}`;
    }
  }
  return openIds.size > 0 ? `there is no result for ${[...openIds]}` : undefined;
}

const partTypes = {
  user: ["text", "image", "audio", "video", "file"],
  assistant: ["text", "reasoning", "tool_call"],
  tool: ["tool_result", "text", "image", "audio", "video", "file"],
};

function faultInPart(role, part, usedIds, openIds) {
  if (!partTypes[role]?.includes(part.type)) return `a ${part.type} part in the role ${role}`;
  if (part.type === "text" && part.text.trim() === "") return "blank text";
  const signature = part.providerData?.strictSignature;
  if (signature !== undefined && signature !== signatureOf(part)) return "a changed signature";
  if (part.type === "tool_result" && !openIds.delete(part.toolCallId))
    return `a result without a call, ${part.toolCallId}`;
  if (part.type !== "tool_call") return undefined;
  if (!/^[\w-]{1,40}$/.test(part.toolCallId)) return `the malformed call id ${part.toolCallId}`;
  if (usedIds.has(part.toolCallId)) return `the repeated call id ${part.toolCallId}`;
  if (!/^[\w-]{1,64}$/.test(part.name)) return `the malformed tool name ${part.name}`;
  if (typeof part.input !== "object" || part.input === null || Array.isArray(part.input))
    return "input that is no object";
  usedIds.add(part.toolCallId);
  openIds.add(part.toolCallId);
  return undefined;
}

function signatureOf(part) {
  return createHash("sha256")
    .update(`${part.type}:${part.text ?? part.name}`)
    .digest("base64");
}

function badRequest(message) {
  return Object.assign(new Error(message), { status: 400 });
}
