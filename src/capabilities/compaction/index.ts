import type { Capability } from "../../actors/turn/capability.js";
import type { HookResult } from "../../actors/turn/step/stages.js";
import type { Step } from "../../actors/turn/step/step.js";
import type { Prompt } from "../../agents/prompt.js";
import type { Passage } from "../../agents/prompt-passage.js";
import { fixedTokens, smallestRoom } from "../../agents/room.js";
import { ModelError } from "../../core/errors.js";
import { isProviderRun } from "../../core/provider-run.js";
import type { Queryable } from "../../db/query.js";
import type { TurnChange } from "../../db/turns.js";
import { type Compaction, compact, compactAt } from "./compact.js";
import { chooseCut } from "./cut.js";
import { foldHistory } from "./fold-history.js";
import { checkPreambleFits, isOverflow, windowTooSmall } from "./overflow.js";
import { rebuildSummary, summaryWasErased } from "./rebuild-summary.js";

/** The steps whose prompt the model found too long. `room` is set once clipping harder is all that is left. */
const overflows = new WeakMap<Step, { room?: number }>();

/** Keeps a monologue within the model's window, by swapping it for a summary and its recent turns. */
export default {
  start: ({ db }) => ({
    async prepare(step) {
      step.maxRoom = Math.min(step.maxRoom, overflows.get(step)?.room ?? step.maxRoom);
      return (await makeHistoryUsable(db, step)) ?? compactIfRequested(step);
    },

    buildPrompt(step) {
      const overflow = overflows.get(step);
      if (!overflow) return compactIfTooLong(step);
      return overflow.room === undefined ? shrinkAfterOverflow(step) : undefined;
    },

    recover(error, step) {
      if (!isOverflow(error)) return false;
      const room = overflows.get(step)?.room;
      overflows.set(step, room === undefined ? {} : clippedTo(room / 2, step));
      return true;
    },
  }),
} satisfies Capability;

/** No prompt can be built from a summary that has been erased, or from more history than a worker holds. */
async function makeHistoryUsable(db: Queryable, step: Step): Promise<HookResult> {
  const rebuilt = summaryWasErased(step.entries) ? await rebuildSummary(db, step) : undefined;
  if (step.laterPages) {
    const folded = await foldHistory(step, rebuilt);
    if (!Array.isArray(folded)) return swap(step, folded);
    step.entries = folded;
    step.laterPages = undefined;
  }
  if (rebuilt) return swap(step, { summary: rebuilt, keepSeqs: step.entries.map(({ seq }) => seq) });
}

async function compactIfRequested(step: Step): Promise<HookResult> {
  if (!step.turn.chores.includes("compaction")) return;
  try {
    return swap(step, await compact(step, step.entries));
  } catch (error) {
    // The answer does not need this summary. The request stays, and gets a turn of its own afterwards.
    if (step.turn.onlyChores || !(error instanceof ModelError)) throw error;
  }
}

async function compactIfTooLong(step: Step): Promise<HookResult> {
  const { prompt, turn } = step;
  const tokens = Math.max(prompt.tokens, reportedTokens(prompt) - fixedTokens(step));
  if (tokens <= prompt.room) return;
  // The cut works in estimated tokens, so its room shrinks by as much as the estimate falls short.
  const cut = chooseCut(prompt.passages, turn.turnId, (prompt.room * prompt.tokens) / tokens, true);
  if (cut) return swap(step, await compactAt(cut, step, step.entries));
}

/** The model's window is smaller than the estimate allowed for. Compact if possible, and otherwise clip harder. */
async function shrinkAfterOverflow(step: Step): Promise<HookResult> {
  const { passages, room, tokens } = step.prompt;
  await checkPreambleFits(step);
  const cut = chooseCut(passages, step.turn.turnId, Math.min(room, tokens), true);
  if (cut) return swap(step, await compactAt(cut, step, step.entries));
  overflows.set(step, clippedTo(Math.min(room / 2, tokens * 2), step));
  return "again";
}

function clippedTo(room: number, step: Step): { room: number } {
  if (room < smallestRoom) throw windowTooSmall(step);
  return { room };
}

/** The size of the prompt by the model's own count at its last step, plus an estimate of what came since. */
function reportedTokens({ passages }: Prompt): number {
  let since = 0;
  for (let index = passages.length - 1; index >= 0; index--) {
    const { entry, tokens } = passages[index] as Passage;
    since += tokens;
    // A provider that ran tools has counted the prompt once for each of its own rounds.
    if (entry?.body.parts.some(isProviderRun)) continue;
    if (entry?.byAgent && entry.trace.inputTokens) return entry.trace.inputTokens + since;
  }
  return 0;
}

function swap({ turn: { monologueId, historyVersion, lastSeq } }: Step, compaction: Compaction | null): TurnChange[] {
  return [{ kind: "swap", monologueId, historyVersion, lastSeq, ...compaction }];
}
