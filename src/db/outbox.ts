import { jsonb, type Queryable, queryOne } from "./query.js";

export type OutboxStage = "ingestion" | "egress";

/** The fields of the configuration file's agents that SQL decides with, by agent name. */
export type RelaySettings = Record<string, { respond?: string; forward?: string; maxChainTurns?: number }>;

export interface Drained {
  copied: number;
  /** A destination that still has rows. */
  leftOver: string | null;
}

export interface DrainOptions {
  /** Copies row by row, setting aside those that fail. */
  singly?: boolean;
  /** Drains this destination alone, after queueing briefly for its lock. */
  awaiting?: string;
}

export const batchRows = 200;

export function outboxDrainer(
  db: Queryable,
  stage: OutboxStage,
  settings: RelaySettings,
): (options?: DrainOptions) => Promise<Drained> {
  const definitions = jsonb(settings);
  return ({ singly = false, awaiting } = {}) =>
    queryOne(db, "select * from yoke_private.outbox_drain($1, $2, $3, $4, $5)", [
      stage,
      // Each row copied singly is a subtransaction, and more than 64 of them slow every other session.
      singly ? 50 : batchRows,
      definitions,
      singly,
      awaiting,
    ]);
}
