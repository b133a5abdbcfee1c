import { setTimeout as sleep } from "node:timers/promises";
import type pg from "pg";
import { Link } from "./link.js";

/** A pool with a watchdog of its own. Each call on it is one statement, which needs no more than READ COMMITTED. */
export function createPool(config: pg.PoolConfig): pg.Pool {
  const link = new Link(config, { settings: { default_transaction_isolation: "read committed" } });
  const pool = link.pool();
  const end = pool.end.bind(pool);
  return Object.assign(pool, { end: () => end().then(() => link.close()) });
}

/** Ends a pool once its queue is empty. pg would leave the queries in that queue waiting for ever. */
export async function endPool(pool: pg.Pool): Promise<void> {
  while (pool.waitingCount > 0) await sleep(5);
  await pool.end();
}
