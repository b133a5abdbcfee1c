import { textOf } from "../core/body.js";
import type { MonologueEntry } from "../core/monologue.js";
import { type Cut, chooseCut } from "./compaction-cut.js";
import { type Agent, roomForHistory } from "./definition.js";
import { buildPrompt, summaryIn } from "./prompt.js";
import { foldIntoSummary, type Summary } from "./summary.js";

export interface Compaction extends Summary {
  kind: "compact";
  /** The entries that follow the summary in the new monologue, in rising order. */
  keepSeqs: number[];
}

export interface CompactionRequest {
  agent: Agent;
  entries: readonly MonologueEntry[];
  turnId: string | null;
  signal: AbortSignal;
}

export interface SummaryRequest {
  agent: Agent;
  earlierSummary: string | null;
  /** Summaries among them are ignored. */
  entries: readonly MonologueEntry[];
  signal: AbortSignal;
}

/** Compacts on demand, however short the history. Null when there is nothing to summarise. */
export async function compact(request: CompactionRequest, mustShrink = false): Promise<Compaction | null> {
  const { agent, entries, turnId } = request;
  const room = roomToSummarise(agent);
  const cut = chooseCut(
    buildPrompt({ agentName: agent.name, entries, turnId, room }).passages,
    turnId,
    room,
    mustShrink,
  );
  return cut && compactAt(cut, request);
}

/** Summarises any amount of history, in as many model calls as it takes. */
export function summarise({ agent, earlierSummary, entries, signal }: SummaryRequest): Promise<Summary> {
  const { passages } = buildPrompt({ agentName: agent.name, entries, turnId: null, room: roomToSummarise(agent) });
  return foldIntoSummary(agent, earlierSummary, passages, signal);
}

export async function compactAt(cut: Cut, { agent, entries, turnId, signal }: CompactionRequest): Promise<Compaction> {
  const earlier = summaryIn(entries);
  const { summary, usage } = await foldIntoSummary(
    agent,
    earlier ? textOf(earlier.body) : null,
    cut.summarised,
    signal,
  );
  const held = entries.filter(({ trace }) => trace.heldBy === turnId);
  const keepSeqs = [...cut.kept.flatMap(({ entry }) => entry ?? []), ...held]
    .map(({ seq }) => seq)
    .sort((a, b) => a - b);
  return { kind: "compact", summary, keepSeqs, usage };
}

/** A summary call carries no instructions, so it works even when they leave no room for a step. */
function roomToSummarise(agent: Agent): number {
  return Math.max(roomForHistory(agent), agent.definition.contextTokens / 4);
}
