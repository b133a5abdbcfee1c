import { randomUUID } from "node:crypto";
import type pg from "pg";
import { greet } from "./backends.js";
import { Watchdog } from "./watchdog.js";
import { WatchedClient } from "./watched-client.js";
import { WatchedPool } from "./watched-pool.js";

export interface LinkOptions {
  /** Goes into the comment before each statement. */
  id?: string;
  /** For each session that no pooler shares. */
  settings?: Record<string, string>;
}

/** The server ends the backends of a machine that has vanished within a minute, where it would take two hours. */
const keepalives = { tcp_keepalives_idle: "30", tcp_keepalives_interval: "10", tcp_keepalives_count: "3" };

/** A set of pools on one database, under one watchdog. What one connection learns of the server holds for them all. */
export class Link {
  /** One connection, for quick statements only. The watchdog uses it when it has a question. */
  readonly spare: WatchedPool;
  readonly #config: pg.PoolConfig;
  readonly #id: string;
  readonly #settings: Record<string, string>;
  readonly #pools: WatchedPool[] = [];
  readonly #watchdog: Watchdog;
  readonly #spareClients = new WeakSet<WatchedClient>();
  #opened = 0;

  constructor(config: pg.PoolConfig, { id = randomUUID(), settings }: LinkOptions = {}) {
    this.#config = config;
    this.#id = id;
    this.#settings = { ...keepalives, ...settings };
    this.spare = this.pool({ max: 1, connectionTimeoutMillis: 3000, query_timeout: 5000, allowExitOnIdle: true });
    // The spare connection has just answered, and may be the only one that can.
    this.#watchdog = new Watchdog(this.spare, () => this.renew((client) => !this.#spareClients.has(client)));
  }

  pool(config: pg.PoolConfig = {}): WatchedPool {
    const link = this;
    const pool: WatchedPool = new WatchedPool({
      ...this.#config,
      ...config,
      Client: class extends WatchedClient {
        constructor(options: pg.ClientConfig = {}) {
          // In pg the pool's limit is also one on the wait for a free connection, which a login needs apart from that.
          const connectionTimeoutMillis = options.connectionTimeoutMillis || 10_000;
          const hidden = { password: options.password, connectionTimeoutMillis };
          super({ ...options, ...hidden }, `/* yoke ${link.#id} ${++link.#opened} */ `);
          link.#adopt(this, pool);
        }
      },
      onConnect: (client) => this.#greet(client as WatchedClient),
    });
    this.#pools.push(pool);
    return pool;
  }

  /** Replaces the connections, each as soon as it is idle. Whatever has happened to one has probably met the rest. */
  renew(isAffected: (client: WatchedClient) => boolean = () => true): void {
    for (const client of this.#watchdog.clients) client.isRetired ||= client.server !== undefined && isAffected(client);
    for (const pool of this.#pools) pool.dropRetired();
  }

  /** Fails every statement that is waiting. */
  cut(): void {
    for (const client of this.#watchdog.clients) client.cut("The connection to the database was closed");
  }

  /** Comes after the end of its other pools, which the watchdog looks after until then. */
  async close(): Promise<void> {
    await this.#watchdog.stop();
    await this.spare.end();
  }

  #adopt(client: WatchedClient, pool: WatchedPool): void {
    if (pool === this.spare) this.#spareClients.add(client);
    this.#watchdog.watch(client, () => pool.noteProgress());
    client.connection.on("parameterStatus", ({ parameterName, parameterValue }) => {
      if (!client.server || parameterName !== "default_transaction_read_only" || parameterValue !== "on") return;
      // A primary that has been fenced off goes on answering reads, from data that is no longer the truth.
      this.renew();
      client.cut("The database has become read-only");
    });
  }

  async #greet(client: WatchedClient): Promise<void> {
    const server = await greet(client, client.processID, this.#settings);
    client.server = server;
    // The address leads to another server than it did.
    this.renew((other) => other.server !== server);
  }
}
