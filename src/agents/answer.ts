import type { Part } from "../core/body.js";
import { ModelError } from "../core/errors.js";
import type { ModelResponse } from "../core/model.js";
import { type CallSetting, type PlannedCall, planCalls } from "./plan-calls.js";
import { storableParts } from "./step-parts.js";

/** A model's response, fit to be stored. */
export interface Answer {
  /** Empty when the model said nothing. */
  parts: Part[];
  /** One for each `tool_call` part, in order. */
  calls: PlannedCall[];
}

/** Throws a ModelError for a response that is malformed, or that was cut off before it said anything. */
export async function readAnswer({ parts: returned, cutOff }: ModelResponse, step: CallSetting): Promise<Answer> {
  const parts = storableParts(returned);
  if (parts.some((part) => part.type === "tool_call")) return { parts, calls: await planCalls(parts, cutOff, step) };
  const hasText = parts.some((part) => part.type === "text");
  if (cutOff === "error" || (cutOff === "unknown" && !hasText))
    throw new ModelError("transient", "The model stopped with an error");
  if (cutOff && !hasText) {
    const cause = cutOff === "length" ? "its output limit (maxOutputTokens)" : "its content filter";
    throw new ModelError("permanent", `The model was stopped by ${cause} before it answered`, {
      refusedContent: cutOff === "content-filter",
    });
  }
  return { parts, calls: [] };
}
