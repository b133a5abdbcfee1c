import type { Bridge, Delivery } from "../core/bridge.js";
import type { DeliveryRecord } from "../core/records.js";
import { shrinking } from "./batch-size.js";
import { call } from "./call.js";
import type { Narrowed } from "./narrowed.js";
import type { Queryable } from "./query.js";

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

type Claimed = Narrowed<"yoke_private.deliveries_claim", { claims: DeliveryClaim[]; more: boolean }>;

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
  const { types = null, tenantId = null, conversationId = null, includeMonologues = null } = filters;
  await call(db, "yoke_private.subscribe", { name, kind, types, tenantId, conversationId, includeMonologues });
}

/** `room` is how many more each bridge can take. */
export function claimDeliveries(
  db: Queryable,
  workerId: string,
  room: Record<string, number>,
  held: string[],
): Promise<Claimed> {
  return shrinking(Math.max(...Object.values(room)), (max) => {
    const capped = Object.fromEntries(Object.entries(room).map(([name, count]) => [name, Math.min(count, max)]));
    return call(db, "yoke_private.deliveries_claim", { workerId, room: capped, held }) as Promise<Claimed>;
  });
}

/** Records that a piece is about to be sent. False if it must not be. */
export async function beginPiece(db: Queryable, { delivery, attempt }: DeliveryClaim): Promise<boolean> {
  const wasErased = delivery.message?.erased ?? false;
  return (await call(db, "yoke_private.delivery_begin", { id: delivery.id, attempt, wasErased })) === true;
}

export async function recordProgress(db: Queryable, claim: DeliveryClaim, progress: Progress): Promise<void> {
  await call(db, "yoke_private.delivery_record", { id: claim.delivery.id, attempt: claim.attempt, progress });
}
