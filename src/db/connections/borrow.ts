import type pg from "pg";
import { isTransient, sqlState } from "../faults.js";
import type { Queryable } from "../query.js";

/** Lends a pool's connection to `work`, and discards it afterwards only if it may be broken. */
export async function borrow<Result>(pool: pg.Pool, work: (client: pg.PoolClient) => Promise<Result>): Promise<Result> {
  const client = await pool.connect();
  let isBroken = false;
  const markBroken = (): void => {
    isBroken = true;
  };
  // Unheard, the loss of the connection would end the process.
  client.on("error", markBroken);
  try {
    return await work(client);
  } catch (error) {
    if (sqlState(error) === undefined || isTransient(error)) markBroken();
    throw error;
  } finally {
    client.release(isBroken);
    client.off("error", markBroken);
  }
}

/** `pool.query` closes its connection on any error, so each refusal would cost a new backend and all its plans. */
export function keepingConnections(pool: pg.Pool): Queryable {
  return { query: (config) => borrow(pool, (client) => client.query(config)) };
}
