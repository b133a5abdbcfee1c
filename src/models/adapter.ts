import { AISDKError, APICallError, type LanguageModelV3CallOptions } from "@ai-sdk/provider";
import { ModelError } from "../core/errors.js";
import type { ModelFunction, ModelRequest, ModelResponse } from "../core/model.js";
import { toModelError } from "../core/model-failure.js";
import { readAnswer } from "./answer.js";
import type { Exchange, ModelName } from "./exchange.js";
import { loadMedia } from "./media.js";
import { metered } from "./metered.js";
import { toProviderPrompt } from "./provider-prompt.js";
import { answerQuirks } from "./quirks/answers/index.js";
import { requestQuirks } from "./quirks/requests/index.js";

/** Errors that the SDK raises before it sends anything. */
const unsendable =
  /^AI_(InvalidArgument|InvalidPrompt|LoadAPIKey|LoadSetting|NoSuchModel|UnsupportedFunctionality)Error$/;

/**
 * Makes a model function of a provider's protocol. It calls the provider directly, since retries, tool runs and input
 * checks are Yoke's own job, and nothing may download a URL from a prompt.
 */
export function adaptModel(model: ModelName, protocol: Exchange, secret?: string): ModelFunction {
  const quirks = [...answerQuirks(), ...requestQuirks, metered];
  const exchange = quirks.reduceRight((next, quirk) => quirk(next, model), protocol);
  return async (request) => {
    try {
      return await stream(model, exchange, request);
    } catch (error) {
      request.signal.throwIfAborted();
      throw failure(error, secret);
    }
  };
}

async function stream(model: ModelName, exchange: Exchange, request: ModelRequest): Promise<ModelResponse> {
  const options: LanguageModelV3CallOptions = {
    prompt: toProviderPrompt(request, await loadMedia(request), model.provider),
    tools: request.tools.length > 0 ? request.tools.map((tool) => ({ type: "function", ...tool })) : undefined,
    maxOutputTokens: request.maxOutputTokens,
    temperature: request.temperature,
    abortSignal: request.signal,
    providerOptions: request.providerOptions,
  };
  return readAnswer((emit) => exchange({ request, options, emit }), model.provider, request);
}

/** The SDK's errors hold the request and the response, so none is kept as a cause. */
function failure(error: unknown, secret?: string): ModelError {
  if (AISDKError.isInstance(error) && !APICallError.isInstance(error)) {
    if (unsendable.test(error.name)) return new ModelError("permanent", `The model call failed: ${error.message}`);
    return new ModelError("transient", `The model's answer could not be read (${error.name})`, {
      outage: { kind: "down" },
    });
  }
  const { kind, message, outage, retryAfterMs, refusedContent, usage } = toModelError(error);
  return new ModelError(kind, secret && secret.length >= 8 ? message.replaceAll(secret, "[redacted]") : message, {
    outage,
    retryAfterMs,
    refusedContent,
    usage,
  });
}
