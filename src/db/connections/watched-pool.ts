import pg from "pg";
import { rejectingFromDriver, type WatchedClient } from "./watched-client.js";

/** A pool that outlives its connections. A broken one rejects the query that uses it, which is where it is handled. */
export class WatchedPool extends pg.Pool {
  readonly #idle = new Set<WatchedClient>();
  #wantedSince: number | undefined;

  constructor(config: pg.PoolConfig) {
    super(config);
    const watched = (client: unknown) => client as WatchedClient;
    this.on("error", () => {})
      .on("connect", (client) => client.on("drain", () => this.noteProgress()))
      .on("acquire", (client) => this.#idle.delete(watched(client)))
      .on("remove", (client) => this.#idle.delete(watched(client)))
      .on("release", (error, client) => {
        if (watched(client).isRetired) void watched(client).end();
        else if (!error) this.#idle.add(watched(client));
      });
  }

  /** For how long it has been asked for work, without an answer or a sign that the server is working on one. */
  get unansweredMs(): number {
    return this.#wantedSince === undefined ? 0 : performance.now() - this.#wantedSince;
  }

  noteProgress(): void {
    this.#wantedSince = undefined;
  }

  /** Closes its idle connections that have been retired. The others close when they are released. */
  dropRetired(): void {
    for (const client of this.#idle) {
      // An error is the one thing that makes pg take an idle connection out.
      if (client.isRetired && this.#idle.delete(client)) client.emit("error", new Error("The connection was retired"));
    }
  }

  override connect(...args: unknown[]): never {
    this.#wantedSince ??= performance.now();
    return rejectingFromDriver(Reflect.apply(super.connect, this, args));
  }

  override query(...args: unknown[]): never {
    return rejectingFromDriver(Reflect.apply(super.query, this, args));
  }
}
