import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3StreamPart } from "@ai-sdk/provider";
import type { ModelRequest } from "../core/model.js";

/** One request to a provider, and where its answer goes. Both are in the AI SDK's terms, whatever the protocol. */
export interface ProviderCall {
  /** What `options` was made from. */
  request: ModelRequest;
  options: LanguageModelV3CallOptions;
  /** Takes each part as it arrives. It is a callback because a chain of streams costs more than all else in a step. */
  emit(part: LanguageModelV3StreamPart): void;
}

/** Settles when the answer has ended. */
export type Exchange = (call: ProviderCall) => Promise<void>;

export type ModelName = Pick<LanguageModelV3, "provider" | "modelId">;

/** Mends a request or an answer. It is applied once for each model and key, so it can remember what it learns. */
export type Quirk = (next: Exchange, model: ModelName) => Exchange;

/** False for the parts that only say that the request was taken. */
export function isOutput({ type }: LanguageModelV3StreamPart): boolean {
  return type !== "stream-start" && type !== "response-metadata";
}

/** A question of Yoke's own, with the settings of a call but none of its history. */
export function probeOf(
  { request, options }: ProviderCall,
  changes: Pick<LanguageModelV3CallOptions, "prompt" | "tools"> & { maxOutputTokens: number },
  emit: ProviderCall["emit"],
): ProviderCall {
  const { maxOutputTokens } = changes;
  return {
    request: { ...request, purpose: "probe", messages: [], maxOutputTokens },
    options: { ...options, ...changes },
    emit,
  };
}

export function sdkExchange(model: LanguageModelV3): Exchange {
  return async ({ options, emit }) => {
    const { stream } = await model.doStream(options);
    for await (const part of stream) emit(part);
  };
}
