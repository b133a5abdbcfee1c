import type { Quirk } from "./exchange.js";

/** What a part that is no mere piece of another costs to keep, besides its content. */
const partCharacters = 1000;

/** Counts what a provider sends. It sits next to the protocol, since a quirk may hold parts back. */
export const metered: Quirk = (next) => (call) => {
  const { onOutput, signal } = call.request;
  return next({
    ...call,
    emit(part) {
      onOutput?.("delta" in part ? part.delta.length : partCharacters + JSON.stringify(part).length);
      signal.throwIfAborted();
      call.emit(part);
    },
  });
};
