import { call } from "./call.js";
import { EncodedJson } from "./json-argument.js";
import type { Narrowed } from "./narrowed.js";
import { jsonb, type Queryable } from "./query.js";

export type OutboxStage = "ingestion" | "egress";

/** The fields of the configuration file's agents that SQL decides with, by agent name. "" stands for all others. */
export type RelaySettings = Record<
  string,
  {
    respond?: string;
    forward?: string;
    maxChainTurns?: number;
    turnPer?: string;
    locked?: readonly string[];
    hasModel: boolean;
  }
>;

/** `leftOver` is a destination that still has rows. If the next `isLarge`, only `awaiting` it makes the copy. */
export type Drained = Narrowed<
  "yoke_private.outbox_drain",
  { copied: number; leftOver: string | null; isLarge: boolean; lastTenant: string; behind: string[] | null }
>;

export interface DrainOptions {
  /** Copies row by row, setting aside those that fail. */
  singly?: boolean;
  /** Drains this destination alone, after queueing briefly for its lock. */
  awaiting?: string;
  /** Drains this tenant alone. */
  tenant?: string;
  /** Leaves these tenants out. With it, `behind` names those in the batch that have a long backlog. */
  except?: string[];
}

export const batchRows = 200;

export function outboxDrainer(
  db: Queryable,
  stage: OutboxStage,
  settings: RelaySettings,
  onlyTenant: string | undefined,
): (options?: DrainOptions) => Promise<Drained> {
  const definitions = new EncodedJson(jsonb(settings));
  let afterTenant = "";
  return async ({ singly = false, awaiting, tenant, except } = {}) => {
    // Each row copied singly is a subtransaction, and more than 64 of them slow every other session.
    const args = { stage, maxRows: singly ? 50 : batchRows, definitions, singly, await: awaiting ?? null };
    const whose = { afterTenant, onlyTenant: tenant ?? onlyTenant, except };
    const drained = (await call(db, "yoke_private.outbox_drain", { ...args, ...whose })) as Drained;
    if (!awaiting && !tenant) afterTenant = drained.lastTenant;
    return drained;
  };
}
