import { type Log, loggable } from "../core/log.js";
import { isBatchFault } from "../db/faults.js";
import { type Drained, type DrainOptions, type OutboxStage, outboxDrainer, type RelaySettings } from "../db/outbox.js";
import type { Queryable } from "../db/query.js";
import type { Stage } from "./stage.js";

export interface RelayDependencies {
  db: Queryable;
  log: Log;
  settings: RelaySettings;
  onCopied(rows: number): void;
}

/** Drains one stage of the outbox. The rules of the copying are in SQL. */
export function outboxStage(stage: OutboxStage, { db, log, settings, onCopied }: RelayDependencies): Stage {
  const drainBatch = outboxDrainer(db, stage, settings);
  let isAwaiting = false;

  async function drain(options?: DrainOptions): Promise<Drained> {
    const drained = await drainBatch(options).catch((error: unknown) => {
      if (!isBatchFault(error)) throw error;
      log.warn({ stage, ...loggable(error) }, "A batch failed. Rows that fail alone are shown in yoke.set_aside.");
      return drainBatch({ ...options, singly: true });
    });
    onCopied(drained.copied);
    return drained;
  }

  /** Queues for a contended conversation on the side, so that the others are not kept waiting. */
  async function drainContended(conversationId: string): Promise<void> {
    isAwaiting = true;
    // Its rows stay in the outbox, and the next round meets the same fault if it lasts.
    await drain({ awaiting: conversationId }).catch(() => {});
    isAwaiting = false;
  }

  let lastLeftOver: string | null = null;
  return {
    isBusy: () => isAwaiting,
    async round() {
      const { copied, leftOver } = await drain();
      const isStuck = copied === 0 || leftOver === lastLeftOver;
      lastLeftOver = leftOver;
      if (leftOver === null) return "idle";
      if (isStuck && !isAwaiting) void drainContended(leftOver);
      return copied > 0 ? "more" : "blocked";
    },
  };
}
