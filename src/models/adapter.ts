import { AISDKError, APICallError, type LanguageModelV3, type LanguageModelV3CallOptions } from "@ai-sdk/provider";
import { ModelError } from "../core/errors.js";
import type { ModelFunction, ModelRequest, ModelResponse } from "../core/model.js";
import { statusOf, toModelError } from "../core/model-failure.js";
import { readAnswer } from "./answer.js";
import { type Exchange, sdkExchange } from "./exchange.js";
import { loadMedia, type Media, standInFor } from "./media.js";
import { toProviderPrompt } from "./provider-prompt.js";
import { answerQuirks } from "./quirks/answers/index.js";
import { requestQuirks } from "./quirks/requests/index.js";
import { replayOf } from "./replay.js";

/** Errors that the SDK raises before it sends anything. */
const unsendable =
  /^AI_(InvalidArgument|InvalidPrompt|LoadAPIKey|LoadSetting|NoSuchModel|UnsupportedFunctionality)Error$/;

/**
 * Makes a model function of an AI SDK model. It calls the provider directly, since retries, tool runs and input
 * checks are Yoke's own job, and nothing may download a URL from a prompt.
 */
export function adaptModel(model: LanguageModelV3, secret?: string): ModelFunction {
  const quirks = [...answerQuirks, ...requestQuirks];
  const exchange = quirks.reduceRight((next, quirk) => quirk(next, model), sdkExchange(model));
  return async (request) => {
    const parts = request.messages.flatMap(({ body }) => body.parts);
    try {
      const media = await loadMedia(request);
      try {
        return await stream(model, exchange, request, media, true);
      } catch (error) {
        // A file or a signature that the provider refuses stays in the history, and would fail every later turn.
        const hasFiles = [...media.values()].some((part) => part.type === "file");
        const hasSignatures = parts.some((part) => replayOf(part, model.provider)?.metadata !== undefined);
        if (!(hasFiles || hasSignatures) || !isRefusedContent(error)) throw error;
        const withoutFiles = new Map(
          [...media].map(([key, part]) => [key, part.type === "file" ? standInFor(part) : part]),
        );
        return await stream(model, exchange, request, withoutFiles, false);
      }
    } catch (error) {
      request.signal.throwIfAborted();
      throw failure(error, secret);
    }
  };
}

async function stream(
  model: LanguageModelV3,
  exchange: Exchange,
  request: ModelRequest,
  media: Media,
  replay: boolean,
): Promise<ModelResponse> {
  // The Responses API is strict unless told otherwise, which makes every optional argument required.
  const strict = model.provider.endsWith(".responses") ? false : undefined;
  const options: LanguageModelV3CallOptions = {
    prompt: toProviderPrompt(request, media, replay ? model.provider : null),
    tools: request.tools.length > 0 ? request.tools.map((tool) => ({ type: "function", ...tool, strict })) : undefined,
    maxOutputTokens: request.maxOutputTokens,
    temperature: request.temperature,
    abortSignal: request.signal,
    // Otherwise OpenAI keeps the conversation, and history becomes references to its copy.
    providerOptions: { openai: { store: false } },
  };
  const answer = await readAnswer((emit) => exchange({ request, options, emit }), model.provider, request);
  if (filledWindow(request, answer))
    throw new ModelError("overflow", "The model ran out of context window", { usage: answer.usage });
  return answer;
}

/**
 * llama.cpp reports a window that fills up in mid-answer as if the output limit had been reached. An answer that got
 * its 15% of the window was not squeezed out by the history, or was stopped by a lower limit of the server's own.
 */
function filledWindow({ maxOutputTokens, purpose }: ModelRequest, { cutOff, usage }: ModelResponse): boolean {
  const { inputTokens = 0, outputTokens = 0 } = usage ?? {};
  if (cutOff !== "length" || maxOutputTokens === undefined || purpose === "probe" || outputTokens === 0) return false;
  return outputTokens < Math.min(maxOutputTokens, (inputTokens + outputTokens) * 0.15);
}

function isRefusedContent(error: unknown): boolean {
  const { kind } = failure(error);
  const status = statusOf(error);
  // Some local servers answer 500 to an image that their model cannot read.
  if (status === 500) return /image|multimodal|vision/i.test((error as Error).message);
  return kind === "permanent" && (status === undefined || [400, 415, 422].includes(status));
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
