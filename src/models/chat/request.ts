import {
  type LanguageModelV3CallOptions,
  type LanguageModelV3FilePart,
  type LanguageModelV3Message,
  type LanguageModelV3TextPart,
  type LanguageModelV3ToolCallPart,
  UnsupportedFunctionalityError,
} from "@ai-sdk/provider";
import { stringifyJson } from "../../core/json.js";

type Assistant = Extract<LanguageModelV3Message, { role: "assistant" }>;

/** The body of a request. It reads `providerOptions` as the AI SDK's own package does, so one quirk serves both. */
export function chatRequest(model: string, options: LanguageModelV3CallOptions): object {
  const { openaiCompatible, compatible } = options.providerOptions ?? {};
  const { reasoningEffort, textVerbosity, ...fields } = { ...openaiCompatible, ...compatible };
  const tools = options.tools?.filter((tool) => tool.type === "function") ?? [];
  const { toolChoice } = options;
  return {
    model,
    max_tokens: options.maxOutputTokens,
    temperature: options.temperature,
    reasoning_effort: reasoningEffort,
    verbosity: textVerbosity,
    stream_options: { include_usage: true },
    ...(tools.length > 0 && {
      tools: tools.map(({ name, description, inputSchema, strict }) => ({
        type: "function",
        function: { name, description, parameters: inputSchema, strict },
      })),
      tool_choice:
        toolChoice?.type === "tool" ? { type: "function", function: { name: toolChoice.toolName } } : toolChoice?.type,
    }),
    ...fields,
    messages: options.prompt.flatMap(chatMessages),
    stream: true,
  };
}

function chatMessages(message: LanguageModelV3Message): object[] {
  switch (message.role) {
    case "system":
      return [{ role: "system", content: message.content }];
    case "user": {
      // Not every server takes a list.
      const texts = message.content.flatMap((part) => (part.type === "text" ? part.text : []));
      const isPlain = texts.length === message.content.length;
      return [{ role: "user", content: isPlain ? texts.join("\n\n") : message.content.map(userPart) }];
    }
    case "assistant":
      return [assistantMessage(message)];
    case "tool":
      return message.content
        .filter((part) => part.type === "tool-result")
        .map(({ toolCallId, output }) => ({
          role: "tool",
          tool_call_id: toolCallId,
          content: asText("value" in output ? output.value : output),
        }));
  }
}

function userPart(part: LanguageModelV3TextPart | LanguageModelV3FilePart): object {
  if (part.type === "text") return { type: "text", text: part.text };
  const { data, mediaType, filename } = part;
  if (!(data instanceof Uint8Array)) throw new UnsupportedFunctionalityError({ functionality: "a file without bytes" });
  const url = `data:${mediaType};base64,${Buffer.from(data.buffer, data.byteOffset, data.length).toString("base64")}`;
  if (mediaType.startsWith("image/")) return { type: "image_url", image_url: { url } };
  return { type: "file", file: { filename, file_data: url } };
}

function assistantMessage({ content }: Assistant): object {
  const said: Record<string, string> = {};
  for (const part of content) {
    if (part.type !== "text" && part.type !== "reasoning") continue;
    // Reasoning goes back in the field that it came in.
    const isShort = part.providerOptions?.compatible?.field === "reasoning";
    const field = part.type === "text" ? "content" : isShort ? "reasoning" : "reasoning_content";
    said[field] = (said[field] ?? "") + part.text;
  }
  const calls = content.filter((part) => part.type === "tool-call").map(toolCall);
  return { role: "assistant", ...(calls.length > 0 ? { content: null, tool_calls: calls } : { content: "" }), ...said };
}

function toolCall({ toolCallId, toolName, input, providerOptions }: LanguageModelV3ToolCallPart): object {
  const signature = providerOptions?.google?.thoughtSignature;
  return {
    id: toolCallId,
    type: "function",
    function: { name: toolName, arguments: asText(input) },
    extra_content: signature ? { google: { thought_signature: signature } } : undefined,
  };
}

function asText(value: unknown): string {
  return typeof value === "string" ? value : stringifyJson(value);
}
