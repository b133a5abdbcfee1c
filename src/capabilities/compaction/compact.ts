import type { Step } from "../../actors/turn/step/step.js";
import { buildPrompt, summaryTextIn } from "../../agents/prompt.js";
import { isOwnPost } from "../../agents/prompt-passage.js";
import { roomForHistory } from "../../agents/room.js";
import { isHeldFrom, type MonologueEntry } from "../../core/monologue.js";
import { type Cut, chooseCut } from "./cut.js";
import { foldIntoSummary } from "./summary.js";

export interface Compaction {
  summary: string;
  /** The entries that follow the summary in the new monologue, in rising order. */
  keepSeqs: number[];
}

/** Compacts on demand, however short the history. Null when there is nothing to summarise. */
export async function compact(
  step: Step,
  entries: readonly MonologueEntry[],
  { mustShrink = false } = {},
): Promise<Compaction | null> {
  const { turnId } = step.turn;
  const room = roomToSummarise(step);
  const { passages } = buildPrompt({ agentName: step.agent.name, entries, turnId, room });
  const cut = chooseCut(passages, turnId, room, mustShrink);
  return cut && compactAt(cut, step, entries);
}

export async function compactAt(cut: Cut, step: Step, entries: readonly MonologueEntry[]): Promise<Compaction> {
  const summary = await foldIntoSummary(step, summaryTextIn(entries) ?? null, cut.summarised);
  // Neither follow-ups nor the latest posts in the agent's name have been in a prompt yet.
  const shown = new Set([...cut.summarised, ...cut.kept].map(({ entry }) => entry));
  const held = entries.filter(
    (entry) => isHeldFrom(entry, step.turn.turnId) || (isOwnPost(entry) && !shown.has(entry)),
  );
  const keepSeqs = [...cut.kept.flatMap(({ entry }) => entry ?? []), ...held]
    .map(({ seq }) => seq)
    .sort((a, b) => a - b);
  return { summary, keepSeqs };
}

/** Summarises any amount of history, in as many model calls as it takes. Summaries among the entries are ignored. */
export function summarise(step: Step, earlier: string | null, entries: readonly MonologueEntry[]): Promise<string> {
  const { passages } = buildPrompt({ agentName: step.agent.name, entries, turnId: null, room: roomToSummarise(step) });
  return foldIntoSummary(step, earlier, passages);
}

/** A summary call carries no instructions, so it works even when they leave no room for a step. */
function roomToSummarise(step: Step): number {
  return Math.max(roomForHistory(step), step.agent.definition.contextTokens / 4);
}
