import { createHash } from "node:crypto";
import type { LanguageModelV3Prompt, SharedV3ProviderMetadata } from "@ai-sdk/provider";
import { LRUCache } from "lru-cache";
import type { ProviderCall, Quirk } from "../../exchange.js";
import { isRefusal } from "./failed-request.js";
import { type AssistantContent, withAssistants } from "./remedy.js";

/**
 * A signature vouches for all that came before it, so new instructions or another key void those that a history has.
 * When that cures a refusal, they are left out from then on, and later ones are sent.
 *
 * The next signed answer is stored with a mark that says so. Its signature holds only without the earlier ones, and
 * workers that disagreed about those would void each other's at every step.
 */
export const refusedSignatures: Quirk = (next) => {
  /** The newest signature of each history that was refused. */
  let refused: LRUCache<string, true> | undefined;

  return async (call) => {
    const { prompt } = call.options;
    const marked = newest(prompt, (options) => options.yoke?.isFirstSigned === true)?.index ?? 0;
    const known = refused && newest(prompt, (options) => isSigned(options) && refused?.get(digestOf(options)) === true);
    const start = known && known.index >= marked ? known.index + 1 : marked;
    try {
      await next(signedFrom(start, call, start > marked));
    } catch (error) {
      const last = isRefusal(error) && newest(prompt, isSigned);
      if (!last || last.index < start) throw error;
      await next(signedFrom(prompt.length, call, true));
      refused ??= new LRUCache({ max: 2000 });
      refused.set(digestOf(last.options), true);
    }
  };
};

function signedFrom(start: number, call: ProviderCall, isNewStart: boolean): ProviderCall {
  if (start === 0) return call;
  const options = withAssistants(call.options, (content, index) => index < start && unsigned(content)) ?? call.options;
  const emit: ProviderCall["emit"] = (part) => {
    if (!("providerMetadata" in part && part.providerMetadata && isSigned(part.providerMetadata))) call.emit(part);
    else call.emit({ ...part, providerMetadata: { ...part.providerMetadata, yoke: { isFirstSigned: true } } });
  };
  return { ...call, options, emit: isNewStart ? emit : call.emit };
}

function unsigned(content: AssistantContent): AssistantContent {
  return content
    .filter(({ type }) => type !== "reasoning")
    .map((part) =>
      part.type === "tool-result" || "providerExecuted" in part ? part : { ...part, providerOptions: {} },
    );
}

/** The last part of an answer whose options pass the test, with the index of its message. */
function newest(prompt: LanguageModelV3Prompt, test: (options: SharedV3ProviderMetadata) => boolean) {
  for (let index = prompt.length - 1; index >= 0; index--) {
    const message = prompt[index];
    if (message?.role !== "assistant") continue;
    const options = message.content.findLast((part) => part.providerOptions && test(part.providerOptions));
    if (options?.providerOptions) return { index, options: options.providerOptions };
  }
  return undefined;
}

function isSigned(options: SharedV3ProviderMetadata): boolean {
  return /signature|encrypted|redacted/i.test(JSON.stringify(options));
}

function digestOf(options: SharedV3ProviderMetadata): string {
  return createHash("sha256").update(JSON.stringify(options)).digest("base64");
}
