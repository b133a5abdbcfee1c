import type { Step } from "../../actors/turn/step/step.js";
import { summaryTextIn } from "../../agents/prompt.js";
import { ModelError } from "../../core/errors.js";
import type { MonologueEntry } from "../../core/monologue.js";
import { call } from "../../db/call.js";
import { retryTransient } from "../../db/faults.js";
import type { Queryable } from "../../db/query.js";
import { findRefused, leaveOut } from "../refusals/search.js";
import { summarise } from "./compact.js";

export function summaryWasErased([first]: readonly MonologueEntry[]): boolean {
  return first?.trace.note === "summary" && first.body.parts.length === 0;
}

/** Erasing a message erases the summaries that may hold it. This writes the latest again from what remains. */
export async function rebuildSummary(db: Queryable, step: Step): Promise<string> {
  const { turn, signal } = step;
  const { actorId } = turn;
  let summary: string | null = null;
  const readEarlier = () => call(db, "yoke_private.monologues_behind_summary", { monologueId: turn.monologueId });
  for (const monologueId of await retryTransient(readEarlier, signal)) {
    for (let afterSeq = 0; ; ) {
      const readPage = () => call(db, "yoke_private.monologue_summarised", { monologueId, actorId, afterSeq });
      const entries = ((await retryTransient(readPage, signal)) ?? []) as MonologueEntry[];
      const last = entries.at(-1);
      if (!last) break;
      afterSeq = last.seq;
      // A personal summary was written from the monologues before it, which have just been read.
      const said = entries.filter(({ trace }) => !(trace.note === "summary" && trace.personal));
      if (said.length > 0) summary = await summariseAccepted(step, summary, step.screen?.(said) ?? said);
    }
  }
  return summary || "The earlier messages were erased.";
}

/** The provider may by now refuse something that it once took. That is left out, as it would be of a prompt. */
async function summariseAccepted(
  step: Step,
  earlier: string | null,
  entries: readonly MonologueEntry[],
): Promise<string> {
  const search = findRefused(entries.map(({ seq }) => seq));
  let summary: string | undefined;
  let refusal: unknown;
  for (let trial = search.next(); !trial.done; ) {
    const shown = leaveOut(entries, trial.value);
    try {
      summary = await summarise(step, summaryTextIn(shown) ?? earlier, shown);
      trial = search.next(true);
    } catch (error) {
      if (!(error instanceof ModelError && error.refusedContent)) throw error;
      refusal = error;
      trial = search.next(false);
    }
  }
  if (summary === undefined) throw refusal;
  return summary;
}
