import type { Bridge, Delivery } from "../core/bridge.js";
import type { DeliveryRecord } from "../core/records.js";
import { jsonb, type Queryable, query, queryOne } from "./query.js";

export interface DeliveryClaim {
  bridge: string;
  attempt: number;
  failures: number;
  piecesSent: number;
  ageMs: number;
  /** How long ago the current piece's outcome became unknown, if it is. */
  inDoubtMs: number | null;
  delivery: Delivery;
}

/** What is left out stays as it is. */
export interface Progress {
  status: DeliveryRecord["status"];
  piecesSent?: number;
  externalId?: string;
  error?: string;
  inDoubt?: boolean;
  delayMs?: number;
}

export async function subscribeBridge(db: Queryable, name: string, { subscription }: Bridge): Promise<void> {
  const [kind, filters] =
    subscription === "replies" ? ["replies", { types: ["conversation.message.posted"] }] : ["events", subscription];
  await query(db, "select yoke_private.subscribe($1, $2, $3, $4, $5, $6)", [
    ...[name, kind],
    ...[filters.types, filters.tenantId, filters.conversationId, filters.includeMonologues],
  ]);
}

/** `room` is how many more each bridge can take. */
export function claimDeliveries(
  db: Queryable,
  workerId: string,
  room: Record<string, number>,
  held: string[],
): Promise<{ claims: DeliveryClaim[]; more: boolean }> {
  return queryOne(db, "select * from yoke_private.deliveries_claim($1, $2, $3)", [workerId, jsonb(room), held]);
}

/** Records that a piece is about to be sent. False if it must not be. */
export async function beginPiece(db: Queryable, { delivery, attempt }: DeliveryClaim): Promise<boolean> {
  const text = "select yoke_private.delivery_begin($1, $2, $3) as may";
  return (await queryOne<{ may: boolean }>(db, text, [delivery.id, attempt, delivery.message?.erased ?? false])).may;
}

export async function recordProgress(db: Queryable, claim: DeliveryClaim, progress: Progress): Promise<void> {
  await query(db, "select yoke_private.delivery_record($1, $2, $3)", [
    claim.delivery.id,
    claim.attempt,
    jsonb(progress),
  ]);
}
