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
  /** The tenants whose backlogs give way to others, in the order of their next batches. */
  const behind = new Set<string>();
  let isCatchingUp = false;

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

  /** Takes one batch of a long backlog on the side. */
  async function catchUp(tenant: string): Promise<void> {
    isCatchingUp = true;
    const work = () => drain({ tenant, except: [] });
    const drained = await giveWay
      .lane("copies")
      .run("", work)
      .catch(() => {});
    behind.delete(tenant);
    if (drained?.behind?.length) behind.add(tenant);
    isCatchingUp = false;
    wake(stage);
  }

  let lastLeftOver: string | null = null;
  return {
    isBusy: () => isAwaiting || isCatchingUp,
    async round() {
      if (!giveWay.isShared) behind.clear();
      const drained = await drain({ except: giveWay.isShared ? [...behind] : undefined });
      const { copied, leftOver, isLarge } = drained;
      for (const tenant of drained.behind ?? []) behind.add(tenant);
      const [next] = behind;
      if (next !== undefined && !isCatchingUp) void catchUp(next);
      const isStuck = isLarge || copied === 0 || leftOver === lastLeftOver;
      lastLeftOver = leftOver;
      if (leftOver === null) return "idle";
      if (isStuck && !isAwaiting) void drainAside(leftOver, isLarge);
      return copied === 0 ? "blocked" : "more";
    },
  };
}
