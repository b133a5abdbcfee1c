import { type Compaction, compact } from "../../agents/compaction.js";
import type { Agent } from "../../agents/definition.js";
import { takeStep } from "../../agents/step.js";
import { ModelError } from "../../core/errors.js";
import type { TurnChange, TurnState } from "../../db/turns.js";
import type { TurnDependencies } from "./dependencies.js";
import { blobReader } from "./read-blob.js";
import { rebuildSummary, summaryWasErased } from "./rebuild-summary.js";

/** Has the model take the turn's next step, or summarise the monologue when that must come first. */
export async function think(
  { db, blobs, log, drafts, historyOf, onModelStep }: TurnDependencies,
  agent: Agent,
  turn: TurnState,
  signal: AbortSignal,
): Promise<TurnChange> {
  checkAllowance(agent, turn);
  const { turnId } = turn;
  const entries = await historyOf(turn, signal);
  if (summaryWasErased(entries)) return swap(turn, await rebuildSummary(db, agent, turn, entries, signal));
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
  const draft = agent.definition.forward === "final" ? undefined : drafts.open(turn);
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
