import type { LanguageModelV3Message, LanguageModelV3Prompt } from "@ai-sdk/provider";
import type { Part } from "../core/body.js";
import { parseJson } from "../core/json.js";
import type { InferenceMessage, ModelRequest } from "../core/model.js";
import { isProviderRun } from "../core/provider-run.js";
import { defuseTags, jsonText, renderSpeech, speechLegend } from "../core/speech.js";
import { type Media, wordsAndFiles } from "./media.js";
import { withMemories } from "./memories.js";
import { withWholeRuns } from "./provider-runs.js";
import { replayOf } from "./replay.js";
import { ResultFiles } from "./tool-files.js";

type Content<Role> = Extract<LanguageModelV3Message, { role: Role; content: unknown[] }>["content"];

/** Anthropic caches a prompt up to each such mark. Other providers ignore it. */
const cacheMark = { anthropic: { cacheControl: { type: "ephemeral" } } };

/** Converts messages to the AI SDK's form. Only `provider` gets its reasoning and signatures back. */
export function toProviderPrompt(request: ModelRequest, media: Media, provider: string | null): LanguageModelV3Prompt {
  const toolNames = new Map<string, string>();
  const resultFiles = new ResultFiles();
  const messagesIn = withMemories(request);
  const converted = messagesIn.flatMap((message, index): LanguageModelV3Message | LanguageModelV3Message[] => {
    const { parts } = message.body;
    if (message.role === "user") return { role: "user", content: userContent(message, media) };
    if (message.role === "tool") {
      const content = toolContent(parts, toolNames, (toolName) => resultFiles.add(parts, media, toolName));
      const isLastResult = messagesIn[index + 1]?.role !== "tool";
      return [{ role: "tool", content }, ...(isLastResult ? resultFiles.take() : [])];
    }
    for (const part of parts) if (part.type === "tool_call") toolNames.set(part.toolCallId, part.name);
    return { role: "assistant", content: assistantContent(parts, provider) };
  });
  const messages = withWholeRuns(converted).filter(({ content }) => content.length > 0);

  const hasSpeakers = request.messages.some(({ author }) => author !== undefined);
  const system = [request.instructions, hasSpeakers ? speechLegend : ""].filter((text) => text.trim()).join("\n\n");
  const prompt: LanguageModelV3Prompt = system ? [{ role: "system", content: system }, ...messages] : messages;
  // Writing to the cache costs extra, and a summary or a probe is never sent twice.
  if (request.purpose === undefined) {
    for (const message of [prompt[0], prompt.at(-1)]) if (message) message.providerOptions = cacheMark;
  }
  return prompt;
}

function userContent(message: InferenceMessage, media: Media): Content<"user"> {
  const { texts, files } = wordsAndFiles(message.body.parts, media, ({ type }) => `[Attached ${type}]`);
  const text = texts.join("\n\n");
  return [{ type: "text", text: message.author === undefined ? text : renderSpeech(message, text) }, ...files];
}

export function assistantContent(parts: Part[], provider: string | null): Content<"assistant"> {
  return parts.flatMap((part): Content<"assistant"> => {
    const replay = replayOf(part, provider);
    const providerOptions = replay?.metadata === undefined ? undefined : JSON.parse(replay.metadata);
    if (part.type === "text") return [{ type: "text", text: part.text, providerOptions }];
    if (part.type === "reasoning" && isProviderRun(part)) return replay ? [JSON.parse(part.text)] : [];
    if (part.type === "reasoning") return replay ? [{ type: "reasoning", text: part.text, providerOptions }] : [];
    if (part.type !== "tool_call") return [];
    const input = replay?.input === undefined ? part.input : parseJson(replay.input);
    return [{ type: "tool-call", toolCallId: part.toolCallId, toolName: part.name, input, providerOptions }];
  });
}

function toolContent(
  parts: Part[],
  toolNames: Map<string, string>,
  attached: (toolName: string) => string[],
): Content<"tool"> {
  return parts
    .filter((part) => part.type === "tool_result")
    .map(({ toolCallId, output, isError }, index) => {
      const toolName = toolNames.get(toolCallId) ?? "unknown";
      const texts = [jsonText(output), ...(index === 0 && parts.length > 1 ? attached(toolName) : [])];
      const text = defuseTags(texts.join("\n\n")).trim() || "(empty)";
      return {
        type: "tool-result",
        toolCallId,
        toolName,
        // Only Anthropic's protocol has a field for failure, so the text says it too.
        output: isError ? { type: "error-text", value: `Error: ${text}` } : { type: "text", value: text },
      };
    });
}
