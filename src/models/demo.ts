import { type PartInput, textOf } from "../core/body.js";
import { clip, estimateTokens } from "../core/clip.js";
import type { ModelFunction, ModelRequest, ToolDescription } from "../core/model.js";
import { jsonText } from "../core/speech.js";

/** Words of a tool's name that say nothing about when to call it. */
const fillerWords = new Set(["get", "find", "current", "the", "and", "for", "set", "list"]);

/** An offline, scripted stand-in for a model: it echoes, calls a tool that is asked for by name, and summarises. */
export const demoModel: ModelFunction = async (request) => {
  const part = request.purpose === "summary" ? summary(request) : reply(request);
  const text = textOf({ parts: [part] });
  if (request.onText) for (const word of text.match(/\S+\s*/g) ?? []) request.onText(word);
  const inputTokens = request.messages.reduce(
    (sum, { body }) => sum + estimateTokens(textOf(body)),
    estimateTokens(request.instructions),
  );
  return { parts: [part], usage: { inputTokens, outputTokens: Math.max(1, estimateTokens(text)) } };
};

function summary({ messages }: ModelRequest): PartInput {
  const said = messages.map(({ body }) => textOf(body).replace(/<\/?message[^<>]*>\n?/g, "")).join("\n");
  return { type: "text", text: clip(said.trim(), 200) || "Nothing was said." };
}

function reply({ messages, tools }: ModelRequest): PartInput {
  const news = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  const results = news.flatMap(({ body }) => body.parts).filter((part) => part.type === "tool_result");
  const said = news
    .filter(({ role }) => role === "user")
    .map(({ body }) => textOf(body))
    .join("\n");

  const tool = results.length === 0 ? tools.find((candidate) => isAskedFor(candidate, said)) : undefined;
  if (tool) return { type: "tool_call", toolCallId: `demo_${messages.length}`, name: tool.name, input: {} };

  const sentences = results.map(
    ({ output, isError }) => `The tool ${isError ? "failed" : "answered"}: ${clip(jsonText(output), 100)}`,
  );
  if (said) sentences.push(`You said: "${clip(said, 100)}"`);
  return {
    type: "text",
    text: `${sentences.join("\n") || "I got your message."}\n(I am the scripted demo model, not an AI.)`,
  };
}

/** A script cannot make up arguments, so it only calls tools that need none. */
function isAskedFor({ name, inputSchema }: ToolDescription, text: string): boolean {
  if (Array.isArray(inputSchema.required) && inputSchema.required.length > 0) return false;
  const words = new Set(text.toLowerCase().split(/[^a-z0-9]+/));
  return name
    .toLowerCase()
    .split(/[_-]/)
    .some((word) => word.length > 2 && !fillerWords.has(word) && words.has(word));
}
