import { type Queryable, query, queryOne } from "./query.js";

/** True if there may be more to prune. */
export async function pruneStream(db: Queryable): Promise<boolean> {
  const text = `select true in (stream, queues) as more
    from yoke_private.stream_prune() stream, yoke_private.subscriptions_prune() queues`;
  return (await queryOne<{ more: boolean }>(db, text)).more;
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
