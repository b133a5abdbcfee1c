import type { Step } from "../../actors/turn/step/step.js";
import { messageOf } from "../../core/errors.js";
import type { Review, ReviewContext } from "../../core/hooks.js";
import { parseJson, stringifyJson } from "../../core/json.js";
import { type Log, loggable } from "../../core/log.js";
import { factsOf } from "../hooks/context.js";
import { describeHook, dropped, type Hook } from "../hooks/hook-list.js";
import { readReview } from "../hooks/results.js";

/** What all of a step's reviews have decided. */
export interface Verdict {
  action: Review["action"];
  /** As the last review left it. */
  text: string;
  /** These two are gathered from the reviews that chose `action`. */
  reason: string | undefined;
  feedback: string | undefined;
}

type Reply = Pick<ReviewContext, "text" | "calls">;

const strictestFirst = ["block", "retry", "hold", "replace", "send"] as const;
const longestReason = 10_000;

/** Every hook runs, since a later one may be stricter. One that fails counts as a `hold`. */
export async function judge(hooks: Hook<"review">[], reply: Reply, step: Step, log: Log): Promise<Verdict> {
  const facts = factsOf(step);
  const calls = stringifyJson(reply.calls);
  const reviews: Review[] = [];
  let { text } = reply;
  for (const hook of hooks) {
    try {
      // Each gets calls of its own, so that none can change what runs.
      const result = await hook.run({ ...facts, text, calls: parseJson(calls) as Reply["calls"] });
      if (result === dropped) continue;
      const review = readReview(result);
      if (review.action === "replace") text = review.text;
      reviews.push(review);
    } catch (error) {
      step.signal.throwIfAborted();
      const { turnId, agent } = step.context;
      log.warn({ turnId, agent, ...loggable(error) }, "A review hook failed. The reason is in yoke.held_replies.");
      reviews.push({ action: "hold", reason: `${describeHook("review", hook)} failed: ${messageOf(error)}` });
    }
  }
  if (step.agent.definition.forward === "held" && text.trim()) reviews.push({ action: "hold" });

  const action = strictestFirst.find((action) => reviews.some((review) => review.action === action)) ?? "send";
  const gather = (read: (review: Review) => string | null | undefined) =>
    reviews.flatMap((review) => (review.action === action && read(review)) || []).join("\n") || undefined;
  const feedback = gather((review) => ("feedback" in review ? review.feedback : undefined));
  return { action, text, reason: gather(({ reason }) => reason?.slice(0, longestReason)), feedback };
}
