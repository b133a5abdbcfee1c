import type { Part } from "../core/body.js";
import { isStopped, isWithheld, type MonologueEntry } from "../core/monologue.js";

/** What a model is told about a step whose text did not reach people as it was written. */
export interface DeliveryNotes {
  before?: string;
  /** Follows the step's results, if it has any. */
  after?: string;
}

export function deliveryNotes(entry: MonologueEntry | null): DeliveryNotes | undefined {
  if (!entry) return undefined;
  const { trace, body } = entry;
  // The note is part of its step, so the provider may have refused either.
  const quoted = (text = "") => (trace.refused ? "(left out)" : text);
  if (trace.verdict === "retry") {
    const feedback = quoted(trace.feedback);
    return {
      after: `A review sent your last message back, and nobody has read it. Answer again, and heed this:\n${feedback}`,
    };
  }
  if (isWithheld(trace)) {
    const hasText = body.parts.some(({ type }) => type === "text");
    return hasText ? { after: "The text of your last message was not delivered: nobody has read it." } : undefined;
  }
  if (trace.sentText === undefined) return undefined;
  const change = trace.sentText.trim()
    ? `was changed in review. This is what was sent in its place:\n${quoted(trace.sentText)}`
    : "was removed in review: nobody has read it.";
  // The turn goes on after calls, and its prompt must end with their results.
  return body.parts.some(({ type }) => type === "tool_call")
    ? { before: `The text of your next message ${change}` }
    : { after: `The text of your last message ${change}` };
}

/** A step's parts with the text that was really sent, for a summary, which a bridge may get and no review sees. */
export function asDelivered(parts: Part[], entry: MonologueEntry | null): Part[] {
  if (entry && isStopped(entry.trace)) return [{ type: "text", text: "(stopped in review)", format: "markdown" }];
  const text = entry?.trace.refused ? undefined : entry?.trace.sentText;
  if (text === undefined) return parts;
  return [{ type: "text", text, format: "markdown" }, ...parts.filter(({ type }) => type !== "text")];
}
