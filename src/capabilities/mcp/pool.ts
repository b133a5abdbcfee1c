import { LRUCache } from "lru-cache";
import type { Connection } from "./client/connection.js";
import { Failure } from "./failure.js";

interface Entry {
  connection: Promise<Connection>;
  users: number;
  isRetired: boolean;
}

/** Opens a connection, which calls `onClose` when it has ended. */
export type Opener = (onClose: () => void) => Promise<Connection>;

/** One server's connections, by key. One that is dropped stays open until its requests have ended. */
export class Pool {
  readonly #entries: LRUCache<string, Entry>;

  /** With an `idleMs` of 0, a connection is kept for as long as it works. */
  constructor(idleMs: number, workerGone: AbortSignal) {
    this.#entries = new LRUCache({
      max: 200,
      ttl: idleMs,
      ttlAutopurge: idleMs > 0,
      dispose(entry) {
        entry.isRetired = true;
        closeIfOver(entry);
      },
    });
    workerGone.addEventListener("abort", () => this.#entries.clear());
  }

  async use<Result>(key: string, open: Opener, work: (connection: Connection) => Promise<Result>): Promise<Result> {
    try {
      return await this.#attempt(key, open, work);
    } catch (error) {
      if (error instanceof Failure && error.particulars.isSessionLost) return this.#attempt(key, open, work);
      throw error;
    }
  }

  async #attempt<Result>(key: string, open: Opener, work: (connection: Connection) => Promise<Result>) {
    const drop = () => this.#entries.peek(key) === entry && this.#entries.delete(key);
    const entry: Entry = this.#entries.get(key) ?? { connection: open(drop), users: 0, isRetired: false };
    entry.users++;
    // This also starts its idle time again.
    this.#entries.set(key, entry);
    try {
      entry.connection.catch(drop);
      return await work(await entry.connection);
    } catch (error) {
      if (error instanceof Failure && error.particulars.isBroken) drop();
      throw error;
    } finally {
      entry.users--;
      closeIfOver(entry);
    }
  }
}

function closeIfOver({ connection, users, isRetired }: Entry): void {
  if (isRetired && users === 0) connection.then((open) => open.close()).catch(() => {});
}
