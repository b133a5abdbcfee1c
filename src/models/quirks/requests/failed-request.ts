import { APICallError } from "@ai-sdk/provider";
import { fieldsOf } from "../../../core/fields.js";
import { statusOf, toModelError } from "../../../core/model-failure.js";
import { isOutput, type Quirk } from "../../exchange.js";
import { reasonIn } from "./error-reason.js";

/** An error that came before any of the answer, so that the request may be mended and sent again. */
class FailedRequest extends APICallError {}

/** Gives every provider's error its real reason, and marks those that came before any of the answer. */
export const failedRequests: Quirk = (next) => async (call) => {
  let hasBegun = false;
  try {
    await next({
      ...call,
      emit(part) {
        if (part.type === "error") throw part.error;
        hasBegun ||= isOutput(part);
        call.emit(part);
      },
    });
  } catch (error) {
    throw withReason(error, hasBegun ? APICallError : FailedRequest) ?? error;
  }
};

/**
 * Whether the provider objected to the request itself. Chat templates fail with HTTP 500, and routers answer 404 when
 * no model can take a request, so with any status but the usual ones it is only `clue` in the reason that tells.
 */
export function isRefusal(error: unknown, clue?: RegExp): boolean {
  if (!(error instanceof FailedRequest)) return false;
  if (!clue) return toModelError(error).refusedContent;
  return clue.test(error.message) && ([404, 500, 501].includes(error.statusCode ?? 0) || isRefusal(error));
}

/** Undefined for an error that is not the provider's. */
function withReason(error: unknown, Kind: typeof APICallError): APICallError | undefined {
  const request = { url: "", requestBodyValues: undefined };
  if (APICallError.isInstance(error)) {
    const { statusCode, responseHeaders, responseBody, isRetryable, cause } = error;
    // A body that came with HTTP 200 may be the answer.
    const message = ((statusCode ?? 0) >= 400 && reasonIn(responseBody)) || error.message;
    return new Kind({ ...request, message, statusCode, responseHeaders, responseBody, isRetryable, cause });
  }
  if (error instanceof Error) return undefined;
  // An event of the stream. Its type and code stand for the status that it came too late to have.
  const event = fieldsOf(fieldsOf(error).error ?? error);
  const made = new Kind({ ...request, message: reasonIn(error), statusCode: statusOf(event), isRetryable: true });
  return Object.assign(made, { type: event.type, code: event.code });
}
