import { ModelError } from "../core/errors.js";
import { decimalOf, leavesOf } from "../core/json.js";
import type { Quirk } from "./exchange.js";

/** Google's own package parses a call's arguments before Yoke sees them, so lost digits cannot be had back. */
export const refuseRoundedCalls: Quirk = (next, { provider }) => {
  if (!provider.startsWith("google.")) return next;
  return (call) =>
    next({
      ...call,
      emit(part) {
        if (part.type === "tool-call" && leavesOf(JSON.parse(part.input || "{}")).some(mayBeRounded)) {
          throw new ModelError(
            "permanent",
            "The model's package may have rounded a long number in a call, so the call did not run: " +
              'use "google:MODEL", or make the field a string',
          );
        }
        call.emit(part);
      },
    });
};

function mayBeRounded(value: unknown): boolean {
  if (typeof value !== "number" || Number.isSafeInteger(value)) return false;
  return Number.isInteger(value) || decimalOf(String(value)).significant.length > 15;
}
