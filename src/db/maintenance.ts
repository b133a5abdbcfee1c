import { inBatches } from "./batch-size.js";
import { call } from "./call.js";
import { type Queryable, query } from "./query.js";

/** Each deletes a batch of rows that are past retention, and says whether there may be more. */
export function pruners(db: Queryable): (() => Promise<boolean>)[] {
  return [
    inBatches(2000, async (window) => (await call(db, "yoke_private.stream_prune", window)) === true),
    inBatches(2000, async ({ max }) => (await call(db, "yoke_private.subscriptions_prune", { max })) === true),
  ];
}

/** Autovacuum comes once a minute at best, and by then every batch would be stepping over a minute of dead rows. */
export async function vacuumQueues(db: Queryable): Promise<void> {
  await query(
    db,
    `vacuum (skip_locked, truncate false, index_cleanup on)
     yoke_private.outbox, yoke_private.live_turns, yoke_private.unpulled_events,
     yoke_private.gate_calls, yoke_private.gate_waits`,
  );
}
