import type { ModelMiddleware } from "../../actors/turn/model-call.js";
import { ModelError } from "../../core/errors.js";
import { countTokens } from "../../core/usage.js";
import { isRateLimit, mayMeanTooLong, probe, saying, smallestWindow } from "./probe.js";

/** An answer that got this much of the window was not squeezed out by the history. */
const answerShare = 0.15;

/**
 * llama.cpp reports a window that fills up in mid-answer as if an output limit had been reached. The server may also
 * have a limit of its own, so it is asked to read the prompt and that much more.
 */
export const filledWindow: ModelMiddleware = async (call, next) => {
  const response = await next(call);
  const { messages, maxOutputTokens } = call.request;
  if (response.cutOff !== "length" || !call.model.isProvider || call.purpose !== "step") return response;
  const { inputTokens, outputTokens } = countTokens(response.usage);
  const due = Math.min(maxOutputTokens ?? Number.POSITIVE_INFINITY, (inputTokens + outputTokens) * answerShare);
  if (outputTokens === 0 || outputTokens >= due || inputTokens < smallestWindow) return response;

  const more = [saying("assistant", "so ".repeat(outputTokens)), saying("user", "Reply with OK, and nothing else.")];
  const hasRoom = await probe(call, next, { messages: [...messages, ...more] }).then(
    () => true,
    (error: unknown) => {
      call.request.signal.throwIfAborted();
      return !mayMeanTooLong(error) || isRateLimit(error);
    },
  );
  if (hasRoom) return response;
  throw new ModelError("overflow", "The model ran out of context window");
};
