import type { Usage } from "../core/usage.js";
import { usageOf } from "./answer.js";
import { isOutput, type Quirk } from "./exchange.js";

/** What a part that is no mere piece of another costs to keep, besides its content. */
const partCharacters = 1000;

/**
 * Counts each request, and what the provider sends for it. It sits next to the protocol, since a quirk may send further
 * requests, or hold parts back.
 */
export const metered: Quirk = (next) => async (call) => {
  const { request } = call;
  const { beforeRequest, onOutput, onUsage, signal } = request;
  let usage: Partial<Usage> | undefined;
  if (beforeRequest) await beforeRequest(request);
  try {
    await next({
      ...call,
      emit(part) {
        if (part.type === "finish") usage = usageOf(part.usage);
        if ("delta" in part) onOutput?.(part.delta.length);
        else if (isOutput(part)) onOutput?.(partCharacters + JSON.stringify(part).length);
        signal.throwIfAborted();
        call.emit(part);
      },
    });
  } finally {
    if (usage) await onUsage?.(usage, request);
  }
};
