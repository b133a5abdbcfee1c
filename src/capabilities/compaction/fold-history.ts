import { heldBytes } from "../../actors/turn/step/history-cache.js";
import type { Step } from "../../actors/turn/step/step.js";
import { passageOf, textPart } from "../../agents/prompt-passage.js";
import { clip } from "../../core/clip.js";
import { heapBytes } from "../../core/heap-bytes.js";
import { isHeldFrom, type MonologueEntry } from "../../core/monologue.js";
import { jsonText } from "../../core/speech.js";
import { type Compaction, compact } from "./compact.js";

/**
 * Goes through a monologue that is too large to hold, compacting in memory as it reads, so that one swap follows.
 * Gives the entries instead when none had to go. `rebuilt` stands in for a summary that has been erased.
 */
export async function foldHistory(step: Step, rebuilt: string | undefined): Promise<Compaction | MonologueEntry[]> {
  const { turnId } = step.turn;
  let summary = rebuilt;
  let entries: MonologueEntry[] = [];
  let bytes = 0;

  async function fold(): Promise<void> {
    const said = entries.filter(({ trace }) => trace.note !== "summary");
    const shown = summary === undefined ? entries : [summaryEntry(summary), ...said];
    const folded = await compact(step, shown, { mustShrink: true });
    if (!folded) return;
    const keepSeqs = new Set([...folded.keepSeqs, ...unfinishedStep(said, turnId)]);
    const kept = said.filter(({ seq }) => keepSeqs.has(seq));
    if (kept.length === said.length) return;
    summary = folded.summary;
    entries = kept;
    bytes = heapBytes(kept);
  }

  async function add(page: readonly MonologueEntry[]): Promise<void> {
    if (bytes > heldBytes) await fold();
    if (bytes > heldBytes) {
      // What is left is one step with its results, which stay together. A prompt clips so many to less than this.
      entries = entries.map(withClippedResult);
      bytes = heapBytes(entries);
    }
    // Held follow-ups are in no prompt of this turn, and a swap keeps them anyway.
    const visible = page.filter((entry) => !isHeldFrom(entry, turnId));
    entries = entries.concat(visible);
    bytes += heapBytes(visible);
  }

  await add(step.entries);
  for await (const page of step.laterPages ?? []) await add(page);
  if (summary !== undefined || bytes > heldBytes) await fold();
  if (summary === undefined) return entries;
  const keepSeqs = entries.filter(({ trace }) => trace.note !== "summary").map(({ seq }) => seq);
  return { summary, keepSeqs };
}

function withClippedResult(entry: MonologueEntry): MonologueEntry {
  const [part] = entry.body.parts;
  if (part?.type !== "tool_result" || heapBytes(part) < 100_000) return entry;
  return { ...entry, body: { parts: [{ ...part, output: clip(jsonText(part.output), 8000) }] } };
}

function summaryEntry(summary: string): MonologueEntry {
  const body = { parts: [textPart(summary)] };
  return { seq: 0, type: "message", byAgent: false, body, turnId: null, trace: { note: "summary" } };
}

/** The turn's last step and its results so far, if the rest are on a later page. */
function unfinishedStep(entries: MonologueEntry[], turnId: string | null): number[] {
  const last = entries.findLast((entry) => entry.byAgent && entry.turnId === turnId);
  if (!last) return [];
  const results = entries.filter((entry) => entry.seq > last.seq && passageOf(entry)?.message.role === "tool");
  return results.length < (passageOf(last)?.callIds.length ?? 0) ? [last, ...results].map(({ seq }) => seq) : [];
}
