import { textOf } from "../core/body.js";
import { estimateTokens } from "../core/clip.js";
import type { MonologueEntry } from "../core/monologue.js";
import { makePassage, type Passage, textPart } from "./prompt-passage.js";

/** Says which message a reply, an edit or a reaction is about. `copy` is that message, if the monologue holds it. */
export function withTarget(input: Passage, copy: MonologueEntry | undefined): Passage {
  const { trace, target } = input.entry as MonologueEntry;
  // The quote may be what the provider refused, of either message.
  if (trace.refused || copy?.trace.refused) return input;
  if (trace.sourceType === "edit" || trace.sourceType === "reaction") {
    const start = (copy ? textOf(copy.body) : target?.text)?.slice(0, 80).toWellFormed();
    if (!start) return input;
    const parts = [...input.message.body.parts, textPart(`(The earlier message began: ${JSON.stringify(start)})`)];
    return makePassage(input.entry, { ...input.message, body: { parts } }, input.speaker);
  }
  if (!target) return input;
  const replyTo = { ...target, sentAt: new Date(target.sentAt).toISOString() };
  const tokens = input.tokens + estimateTokens(JSON.stringify(replyTo));
  return { ...input, tokens, message: { ...input.message, replyTo } };
}
