import { Link } from "../db/connections/link.js";
import type { WatchedPool } from "../db/connections/watched-pool.js";

/** Other workers find a worker's connections by name. In pg, the URL's last word wins over any option. */
export function named(databaseUrl: string, applicationName: string): string {
  const parameter = new URLSearchParams({ application_name: applicationName });
  return `${databaseUrl}${databaseUrl.includes("?") ? "&" : "?"}${parameter}`;
}

/** Longer than the watchdog takes to find that a slow statement is running. */
const probeAfterMs = 5000;

/** A worker's pools. They are apart so that neither slow tools nor a backlog can make it miss a heartbeat. */
export class Connections {
  readonly engine: WatchedPool;
  readonly tools: WatchedPool;
  readonly heartbeat: WatchedPool;
  readonly #link: Link;
  readonly #probing = new Set<WatchedPool>();

  constructor(databaseUrl: string, workerId: string) {
    this.#link = new Link(
      { connectionString: named(databaseUrl, `yoke worker ${workerId}`) },
      // A pool closes a connection after 10 idle seconds, so one that stays for longer has lost its worker.
      { id: workerId, settings: { idle_session_timeout: "20s" } },
    );
    // The timeout is for a server that cannot say what it is doing.
    this.engine = this.#link.pool({ max: 6, connectionTimeoutMillis: 10_000, query_timeout: 300_000 });
    this.tools = this.#link.pool({ max: 12, connectionTimeoutMillis: 10_000 });
    this.heartbeat = this.#link.spare;
  }

  /** For how long work has been asked of a pool, with no sign that any is done. */
  get unansweredMs(): number {
    return Math.max(this.engine.unansweredMs, this.tools.unansweredMs);
  }

  /** Tries the pools that have failed, since nothing else may ask them again. */
  probe(): void {
    for (const pool of [this.engine, this.tools]) {
      if (pool.unansweredMs < probeAfterMs || this.#probing.has(pool)) continue;
      this.#probing.add(pool);
      const done = () => this.#probing.delete(pool);
      (pool.query("select") as Promise<unknown>).then(done, done);
    }
  }

  /** Replaces every connection, without failing a statement that is running. */
  renew(): void {
    this.#link.renew();
  }

  async close(): Promise<void> {
    const timer = setTimeout(() => this.#link.cut(), 1000);
    await Promise.all([this.engine.end(), this.tools.end(), this.#link.close()]);
    clearTimeout(timer);
  }
}
