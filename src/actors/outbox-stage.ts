import type { GiveWay } from "../core/give-way.js";
import { type Log, loggable } from "../core/log.js";
import { isBatchFault } from "../db/faults.js";
import { type Drained, type DrainOptions, type OutboxStage, outboxDrainer, type RelaySettings } from "../db/outbox.js";
import type { Queryable } from "../db/query.js";
import type { Stage } from "./stage.js";

export interface RelayDependencies {
  db: Queryable;
  log: Log;
  settings: RelaySettings;
  onlyTenantId: string | undefined;
  giveWay: GiveWay;
  onCopied(rows: number): void;
  wake(task: string): void;
}

/** Drains one stage of the outbox. The rules of the copying are in SQL. */
export function outboxStage(stage: OutboxStage, dependencies: RelayDependencies): Stage {
  const { db, log, settings, onlyTenantId, giveWay, onCopied, wake } = dependencies;
  const drainBatch = outboxDrainer(db, stage, settings, onlyTenantId);
  let isAwaiting = false;

  async function drain(options?: DrainOptions): Promise<Drained> {
    const drained = await drainBatch(options).catch((error: unknown) => {
      if (!isBatchFault(error)) throw error;
      log.warn({ stage, ...loggable(error) }, "A batch failed. Rows that fail alone are shown in yoke.set_aside.");
      return drainBatch({ ...options, singly: true });
    });
    onCopied(drained.copied);
    if (drained.copied > 0) giveWay.serve(drained.lastTenant);
    return drained;
  }

  /** Serves a contended conversation, or one with a large row, on the side, so that the others are not kept waiting. */
  async function drainAside(conversationId: string, isLarge: boolean): Promise<void> {
    isAwaiting = true;
    const work = () => drain({ awaiting: conversationId });
    // Its rows stay in the outbox, and the next round meets the same fault if it lasts.
    const drained = await (isLarge ? giveWay.lane("copies").run("", work) : work()).catch(() => {});
    isAwaiting = false;
    if (drained?.copied && drained.leftOver) wake(stage);
  }

  let lastLeftOver: string | null = null;
  return {
    isBusy: () => isAwaiting,
    async round() {
      const startedAt = performance.now();
      const { copied, leftOver, isLarge } = await drain();
      const isStuck = isLarge || copied === 0 || leftOver === lastLeftOver;
      lastLeftOver = leftOver;
      if (leftOver === null) return "idle";
      if (isStuck && !isAwaiting) void drainAside(leftOver, isLarge);
      if (copied === 0) return "blocked";
      const restMs = giveWay.restMs(performance.now() - startedAt);
      return restMs > 0 ? { restMs } : "more";
    },
  };
}
