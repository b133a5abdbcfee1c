import { addUsage, noUsage } from "../../agents/call-model.js";
import { type Compaction, type CompactionRequest, compact } from "../../agents/compaction.js";
import { passageOf, textPart } from "../../agents/prompt-passage.js";
import type { MonologueEntry } from "../../core/monologue.js";
import { heldCharacters } from "./history-cache.js";

export interface Backlog extends Omit<CompactionRequest, "entries"> {
  pages: AsyncIterable<readonly MonologueEntry[]>;
  /** What the monologue's summary said, when that has been erased and written again. */
  rebuilt: Compaction | undefined;
}

/**
 * Goes through a monologue that is too large to hold, compacting in memory as it reads, so that one swap follows.
 * Gives the entries instead when none had to go.
 */
export async function foldBacklog({ pages, rebuilt, ...request }: Backlog): Promise<Compaction | MonologueEntry[]> {
  let summary = rebuilt?.summary;
  let usage = rebuilt?.usage ?? noUsage;
  let entries: MonologueEntry[] = [];
  let characters = 0;

  async function fold(): Promise<void> {
    const said = entries.filter(({ trace }) => trace.note !== "summary");
    const shown = summary === undefined ? entries : [summaryEntry(summary), ...said];
    const folded = await compact({ ...request, entries: shown }, true);
    if (!folded) return;
    const keepSeqs = new Set([...folded.keepSeqs, ...unfinishedStep(said, request.turnId)]);
    const kept = said.filter(({ seq }) => keepSeqs.has(seq));
    if (kept.length === said.length) return;
    summary = folded.summary;
    usage = addUsage(usage, folded.usage);
    entries = kept;
    characters = JSON.stringify(kept).length;
  }

  for await (const page of pages) {
    if (characters > heldCharacters) await fold();
    // Held follow-ups are in no prompt of this turn, and a swap keeps them anyway.
    const visible = page.filter(({ trace }) => trace.heldBy !== request.turnId);
    entries = entries.concat(visible);
    characters += JSON.stringify(visible).length;
  }
  if (summary !== undefined || characters > heldCharacters) await fold();
  if (summary === undefined) return entries;
  const keepSeqs = entries.filter(({ trace }) => trace.note !== "summary").map(({ seq }) => seq);
  return { kind: "compact", summary, keepSeqs, usage };
}

function summaryEntry(summary: string): MonologueEntry {
  const body = { parts: [textPart(summary)] };
  return { seq: 0, type: "message", byAgent: false, body, turnId: null, trace: { note: "summary" } };
}

/** The turn's last step and its results so far, if the rest are on a later page. */
function unfinishedStep(entries: MonologueEntry[], turnId: string | null): number[] {
  const step = entries.findLast((entry) => entry.byAgent && entry.turnId === turnId);
  if (!step) return [];
  const results = entries.filter((entry) => entry.seq > step.seq && passageOf(entry)?.message.role === "tool");
  return results.length < (passageOf(step)?.callIds.length ?? 0) ? [step, ...results].map(({ seq }) => seq) : [];
}
