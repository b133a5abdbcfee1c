import { type Compaction, compact } from "../../agents/compaction.js";
import type { Agent } from "../../agents/definition.js";
import { takeStep } from "../../agents/step.js";
import { ModelError } from "../../core/errors.js";
import type { MonologueEntry } from "../../core/monologue.js";
import { retryTransient } from "../../db/faults.js";
import { unseenSeqs } from "../../db/monologues.js";
import type { TurnChange, TurnState } from "../../db/turns.js";
import { foldBacklog } from "./backlog.js";
import type { TurnDependencies } from "./dependencies.js";
import type { Histories } from "./history-cache.js";
import { blobReader } from "./read-blob.js";
import { rebuildSummary, summaryWasErased } from "./rebuild-summary.js";
import { findRefused, isRefusal, leaveOut } from "./refusal.js";

const nothing: ReadonlySet<number> = new Set();

/** Has the model take the turn's next step, or summarise the monologue when that must come first. */
export async function think(
  dependencies: TurnDependencies,
  agent: Agent,
  turn: TurnState,
  signal: AbortSignal,
): Promise<TurnChange> {
  checkAllowance(agent, turn);
  try {
    return await attempt(dependencies, agent, turn, signal, nothing);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    // Otherwise one message that the provider always refuses would fail every later turn.
    const suspects = await retryTransient(
      () => unseenSeqs(dependencies.db, turn.monologueId, turn.turnId, turn.lastSeq),
      signal,
    );
    if (suspects.length === 0) throw error;
    return findRefused(suspects, (leftOut) => attempt(dependencies, agent, turn, signal, leftOut));
  }
}

async function attempt(
  { db, blobs, log, drafts, histories, onModelStep }: TurnDependencies,
  agent: Agent,
  turn: TurnState,
  signal: AbortSignal,
  leftOut: ReadonlySet<number>,
): Promise<TurnChange> {
  const { turnId } = turn;
  let entries = leaveOut(await histories.of(turn, signal), leftOut);
  const rebuilt = summaryWasErased(entries) ? await rebuildSummary(db, agent, turn, entries, signal) : undefined;
  if (entries.length < turn.lastSeq) {
    const folded = await foldBacklog({
      agent,
      turnId,
      signal,
      rebuilt,
      pages: pagesFrom(entries, histories, turn, signal, leftOut),
    });
    if (!Array.isArray(folded)) return swap(turn, folded);
    entries = folded;
  }
  if (rebuilt) return swap(turn, rebuilt);
  if (turn.compactionRequested || turn.onlyCompacts) {
    try {
      return swap(turn, await compact({ agent, entries, turnId, signal }));
    } catch (error) {
      // The answer does not need this summary. The request stays, and gets a turn of its own afterwards.
      if (turn.onlyCompacts || !(error instanceof ModelError)) throw error;
    }
  }

  const isLastAttempt = turn.failures + 1 >= agent.definition.maxAttempts;
  const readBlob = blobReader({ db, blobs, log }, turn.tenantId, isLastAttempt, signal);
  const startedAt = performance.now();
  // Under `final`, nobody can know that a step's text will be forwarded until the step has ended without a call.
  // A step that only tests what the provider refuses is never forwarded.
  const draft = agent.definition.forward === "final" || leftOut.size > 0 ? undefined : drafts.open(turn);
  const viewers = { onText: draft?.append, onOverflow: draft?.restart };
  const outcome = await takeStep({ agent, entries, turnId, signal, readBlob, ...viewers }).finally(draft?.close);
  const ms = Math.round(performance.now() - startedAt);
  const { usage } = outcome;
  onModelStep({ agentName: agent.name, ms, usage });
  if (outcome.kind === "compact") return swap(turn, outcome);
  return {
    step: {
      number: turn.steps + 1,
      body: outcome.parts.length > 0 ? { parts: outcome.parts } : undefined,
      calls: outcome.calls,
      trace: { sawSeq: turn.lastSeq, ms, ...(usage.inputTokens + usage.outputTokens > 0 && usage) },
    },
  };
}

async function* pagesFrom(
  beginning: readonly MonologueEntry[],
  histories: Histories,
  turn: TurnState,
  signal: AbortSignal,
  leftOut: ReadonlySet<number>,
): AsyncIterable<readonly MonologueEntry[]> {
  yield beginning;
  for (let afterSeq = beginning.length; afterSeq < turn.lastSeq; ) {
    const { entries } = await histories.pageAfter(afterSeq, turn, signal);
    afterSeq += entries.length;
    yield leaveOut(entries, leftOut);
  }
}

function checkAllowance({ definition: { maxSteps, maxTokensPerDay } }: Agent, turn: TurnState): void {
  if (turn.steps - turn.stepsBeforeRetry >= maxSteps) {
    throw new ModelError("permanent", `The turn reached its step limit (maxSteps: ${maxSteps})`);
  }
  if (maxTokensPerDay !== null && turn.tokensToday >= maxTokensPerDay) {
    throw new ModelError(
      "permanent",
      `The agent has used ${turn.tokensToday} tokens since midnight UTC (maxTokensPerDay: ${maxTokensPerDay})`,
    );
  }
}

function swap({ monologueId, erasures, lastSeq }: TurnState, compaction: Compaction | null): TurnChange {
  const written = compaction && { summary: compaction.summary, keepSeqs: compaction.keepSeqs, ...compaction.usage };
  return { swap: { monologueId, erasures, lastSeq, ...written } };
}
