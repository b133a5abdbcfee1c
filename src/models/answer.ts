import type {
  LanguageModelV3FinishReason,
  LanguageModelV3StreamPart,
  SharedV3ProviderMetadata,
} from "@ai-sdk/provider";
import type { PartInput } from "../core/body.js";
import { ModelError } from "../core/errors.js";
import type { ModelResponse } from "../core/model.js";
import type { Replay } from "./replay.js";

/** A part while it streams in. For a call, `text` is its input. */
interface Draft {
  type: "text" | "reasoning" | "tool_call";
  id: string;
  text: string;
  toolName?: string;
  isComplete?: boolean;
  metadata?: SharedV3ProviderMetadata;
}

/** Collects a provider's stream. One that reports an error, or ends without saying why, throws. */
export async function readAnswer(
  stream: ReadableStream<LanguageModelV3StreamPart>,
  provider: string,
  onText?: (delta: string) => void,
): Promise<ModelResponse> {
  const drafts: Draft[] = [];
  const draftFor = (type: Draft["type"], id: string, metadata: SharedV3ProviderMetadata | undefined): Draft => {
    let draft = drafts.findLast((open) => open.type === type && open.id === id && !open.isComplete);
    if (!draft) {
      draft = { type, id, text: "" };
      drafts.push(draft);
    }
    for (const [name, fields] of Object.entries(metadata ?? {})) {
      draft.metadata = { ...draft.metadata, [name]: { ...draft.metadata?.[name], ...fields } };
    }
    return draft;
  };

  let finish: Extract<LanguageModelV3StreamPart, { type: "finish" }> | undefined;
  for await (const event of stream) {
    switch (event.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end": {
        const draft = draftFor(event.type.startsWith("text") ? "text" : "reasoning", event.id, event.providerMetadata);
        if ("delta" in event) draft.text += event.delta;
        if (event.type === "text-delta" && event.delta) onText?.(event.delta);
        draft.isComplete = event.type.endsWith("-end");
        break;
      }
      case "tool-input-start":
        draftFor("tool_call", event.id, undefined).toolName = event.toolName;
        break;
      case "tool-input-delta":
        draftFor("tool_call", event.id, undefined).text += event.delta;
        break;
      case "tool-call":
        Object.assign(draftFor("tool_call", event.toolCallId, event.providerMetadata), {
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
  }
  if (!finish || (finish.finishReason.unified === "other" && finish.finishReason.raw === undefined)) {
    throw new ModelError("transient", "The model's answer broke off before its end");
  }
  return {
    parts: drafts.map((draft) => toPart(draft, provider)),
    usage: { inputTokens: finish.usage.inputTokens.total, outputTokens: finish.usage.outputTokens.total },
    cutOff: cutOffOf(
      finish.finishReason,
      drafts.some(({ type }) => type === "tool_call"),
    ),
  };
}

function toPart({ type, id, text, toolName = "", metadata }: Draft, provider: string): PartInput {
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
    return text.trimStart().startsWith("{") ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

function cutOffOf({ unified, raw }: LanguageModelV3FinishReason, hasCalls: boolean): ModelResponse["cutOff"] {
  if (raw === "model_context_window_exceeded") throw new ModelError("overflow", "The model ran out of context window");
  if (unified === "stop" || unified === "tool-calls") return undefined;
  return unified !== "other" ? unified : hasCalls ? "error" : undefined;
}
