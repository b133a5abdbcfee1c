import { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";

/** Hands pg its sockets, so that they can be cut when the other end has gone silent without closing them. */
export class Sockets {
  readonly #open = new Set<Socket>();

  readonly create = (): Socket => {
    const socket = new Socket();
    this.#open.add(socket);
    return socket.once("close", () => this.#open.delete(socket));
  };

  cut(): void {
    for (const socket of this.#open) socket.destroy();
  }
}

/** A pool that outlives its connections. A broken one rejects the query that uses it, which is where it is handled. */
export function createPool(config: pg.PoolConfig): pg.Pool {
  const ignore = (): void => {};
  return new pg.Pool({ keepAlive: true, ...config })
    .on("error", ignore)
    .on("connect", (client) => client.on("error", ignore));
}

/** Ends a pool once its queue is empty. pg would leave the queries in that queue waiting for ever. */
export async function endPool(pool: pg.Pool): Promise<void> {
  while (pool.waitingCount > 0) await sleep(5);
  await pool.end();
}
