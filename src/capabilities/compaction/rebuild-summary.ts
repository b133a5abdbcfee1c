import type { Step } from "../../actors/turn/step/step.js";
import { summaryIn } from "../../agents/prompt.js";
import { textOf } from "../../core/body.js";
import type { MonologueEntry } from "../../core/monologue.js";
import { call } from "../../db/call.js";
import { retryTransient } from "../../db/faults.js";
import type { Queryable } from "../../db/query.js";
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
      const intact = summaryIn(entries);
      if (intact) summary = textOf(intact.body);
      if (intact && entries.length === 1) continue;
      summary = await summarise(step, summary, entries);
    }
  }
  return summary || "The earlier messages were erased.";
}
