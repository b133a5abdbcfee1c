import type { LanguageModelV3FinishReason, LanguageModelV3StreamPart, LanguageModelV3Usage } from "@ai-sdk/provider";
import { ModelError } from "../core/errors.js";
import type { ModelRequest, ModelResponse } from "../core/model.js";
import { AnswerParts } from "./answer-parts.js";

/** Collects a provider's stream. One that reports an error, or ends without saying why, throws. */
export async function readAnswer(
  exchange: (emit: (part: LanguageModelV3StreamPart) => void) => Promise<void>,
  provider: string,
  viewer: Pick<ModelRequest, "onText" | "onRetract">,
): Promise<ModelResponse> {
  const parts = new AnswerParts(viewer);
  let finish: Extract<LanguageModelV3StreamPart, { type: "finish" }> | undefined;
  await exchange((event) => {
    if (event.type === "error") throw event.error;
    if (event.type === "finish") finish = event;
    else parts.add(event);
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
  return { parts: parts.partsFrom(provider), usage, cutOff: cutOffOf(finish.finishReason) };
}

export function usageOf({ inputTokens, outputTokens }: LanguageModelV3Usage): ModelResponse["usage"] {
  return {
    inputTokens: inputTokens.total,
    outputTokens: outputTokens.total,
    cacheReadTokens: inputTokens.cacheRead,
    cacheWriteTokens: inputTokens.cacheWrite,
    reasoningTokens: outputTokens.reasoning,
  };
}

function cutOffOf({ unified }: LanguageModelV3FinishReason): ModelResponse["cutOff"] {
  if (unified === "stop" || unified === "tool-calls") return undefined;
  return unified === "other" ? "unknown" : unified;
}
