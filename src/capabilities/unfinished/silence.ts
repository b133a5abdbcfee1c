import type { Step } from "../../actors/turn/step/step.js";
import { textOf } from "../../core/body.js";
import { isWithheld } from "../../core/monologue.js";

/** Whether the turn has already sent text to its forum. */
export function hasSpoken({ entries, turn }: Step): boolean {
  return entries.some(
    ({ byAgent, turnId, body, trace }) =>
      byAgent &&
      turnId === turn.turnId &&
      !trace.note &&
      !isWithheld(trace) &&
      trace.forward !== "final" &&
      textOf(body) !== "",
  );
}

/** Whether saying nothing can be what the model meant: nothing is new, or others are talking and none has named it. */
export function mayStaySilent({ prompt: { passages }, agent, response }: Step): boolean {
  if (response.cutOff) return false;
  const answeredAt = passages.findLastIndex(
    ({ message, callIds, entry }) =>
      message.role === "assistant" && !callIds.length && entry?.trace.verdict !== "retry",
  );
  const news = passages.slice(answeredAt + 1).map(({ message }) => message);
  if (news.length === 0) return true;
  const speakers = new Set(passages.flatMap(({ message }) => message.authorId ?? []));
  const name = `@${agent.name.toLowerCase()}`;
  const isAddressed = news.some(({ body, replyTo }) => replyTo?.isOwn || textOf(body).toLowerCase().includes(name));
  return speakers.size > 1 && !isAddressed;
}
