import type { Step } from "../../actors/turn/step/step.js";
import { inPromptOrder } from "../../agents/prompt-order.js";
import { textOf } from "../../core/body.js";
import type { HookContext } from "../../core/hooks.js";

/** A hook's context, as it is before the hook gets its own deadline. */
export type Facts<Context = HookContext> = Omit<Context, "signal">;

export function factsOf(step: Step): Facts {
  const { context, turn } = step;
  return {
    ...context,
    conversationId: turn.conversation.id,
    branchId: turn.branchId,
    actorId: turn.actorId,
    step: turn.steps + 1,
    input: inputOf(step),
  };
}

function inputOf({ entries, turn: { turnId } }: Step): string {
  const ordered = inPromptOrder(entries, turnId).flatMap(({ entry, speaker }) => (entry ? { entry, speaker } : []));
  const earlierStep = ordered.findLastIndex(({ entry }) => entry.byAgent && (entry.turnId ?? turnId) !== turnId);
  return (
    ordered
      // A follow-up may have been read before it had a turn.
      .filter(({ entry }, at) => (entry.turnId ? entry.turnId === turnId : entry.trace.heldBy && at > earlierStep))
      .flatMap(({ entry, speaker }) => (speaker && textOf(entry.body)) || [])
      .join("\n\n")
  );
}
