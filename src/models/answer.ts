import type {
  LanguageModelV3FinishReason,
  LanguageModelV3StreamPart,
  LanguageModelV3Usage,
  SharedV3ProviderMetadata,
} from "@ai-sdk/provider";
import type { PartInput } from "../core/body.js";
import { ModelError } from "../core/errors.js";
import { parseJson } from "../core/json.js";
import type { ModelResponse } from "../core/model.js";
import type { Replay } from "./replay.js";

/** A part while it streams in. For a call, `text` is its input. */
interface StreamedPart {
  type: "text" | "reasoning" | "tool_call";
  id: string;
  text: string;
  toolName?: string;
  isComplete?: boolean;
  metadata?: SharedV3ProviderMetadata;
}

/** Collects a provider's stream. One that reports an error, or ends without saying why, throws. */
export async function readAnswer(
  exchange: (emit: (part: LanguageModelV3StreamPart) => void) => Promise<void>,
  provider: string,
  onText?: (delta: string) => void,
): Promise<ModelResponse> {
  const streamed: StreamedPart[] = [];
  const partFor = (
    type: StreamedPart["type"],
    id: string,
    metadata: SharedV3ProviderMetadata | undefined,
  ): StreamedPart => {
    let part = streamed.findLast((open) => open.type === type && open.id === id && !open.isComplete);
    if (!part) {
      part = { type, id, text: "" };
      streamed.push(part);
    }
    for (const [name, fields] of Object.entries(metadata ?? {})) {
      part.metadata = { ...part.metadata, [name]: { ...part.metadata?.[name], ...fields } };
    }
    return part;
  };

  let finish: Extract<LanguageModelV3StreamPart, { type: "finish" }> | undefined;
  await exchange((event) => {
    switch (event.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end": {
        const part = partFor(event.type.startsWith("text") ? "text" : "reasoning", event.id, event.providerMetadata);
        if ("delta" in event) part.text += event.delta;
        if (event.type === "text-delta" && event.delta) onText?.(event.delta);
        part.isComplete = event.type.endsWith("-end");
        break;
      }
      case "tool-input-start":
        partFor("tool_call", event.id, undefined).toolName = event.toolName;
        break;
      case "tool-input-delta":
        partFor("tool_call", event.id, undefined).text += event.delta;
        break;
      case "tool-call":
        Object.assign(partFor("tool_call", event.toolCallId, event.providerMetadata), {
          toolName: event.toolName,
          text: event.input,
          isComplete: true,
        });
        break;
      case "finish":
        finish = event;
        break;
      case "error":
        throw event.error;
    }
  });
  const usage = finish && usageOf(finish.usage);
  if (!finish || (finish.finishReason.unified === "other" && finish.finishReason.raw === undefined)) {
    throw new ModelError("transient", "The model's answer broke off before its end", {
      usage,
      outage: { kind: "down" },
    });
  }
  if (finish.finishReason.raw === "model_context_window_exceeded") {
    throw new ModelError("overflow", "The model ran out of context window", { usage });
  }
  return {
    parts: streamed.map((part) => toPart(part, provider)),
    usage,
    cutOff: cutOffOf(
      finish.finishReason,
      streamed.some(({ type }) => type === "tool_call"),
    ),
  };
}

function usageOf({ inputTokens, outputTokens }: LanguageModelV3Usage): ModelResponse["usage"] {
  return {
    inputTokens: inputTokens.total,
    outputTokens: outputTokens.total,
    cacheReadTokens: inputTokens.cacheRead,
    cacheWriteTokens: inputTokens.cacheWrite,
    reasoningTokens: outputTokens.reasoning,
  };
}

function toPart({ type, id, text, toolName = "", metadata }: StreamedPart, provider: string): PartInput {
  const providerData: Replay = { provider, ...(metadata && { metadata: JSON.stringify(metadata) }) };
  if (type === "text") return { type, text, ...(metadata && { providerData }) };
  if (type === "reasoning") return { type, text, providerData };
  const input = parseObject(text);
  return {
    type,
    toolCallId: id,
    name: toolName,
    input: input ?? text,
    providerData: input ? { ...providerData, input: text } : providerData,
  };
}

function parseObject(text: string): Record<string, never> | undefined {
  try {
    return text.trimStart().startsWith("{") ? parseJson(text) : undefined;
  } catch {
    return undefined;
  }
}

function cutOffOf({ unified }: LanguageModelV3FinishReason, hasCalls: boolean): ModelResponse["cutOff"] {
  if (unified === "stop" || unified === "tool-calls") return undefined;
  return unified !== "other" ? unified : hasCalls ? "error" : undefined;
}
