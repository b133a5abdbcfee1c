import type pg from "pg";
import { createPool, Sockets } from "../db/connections/pool.js";

/** Other workers find a worker's connections by name. In pg, the URL's last word wins over any option. */
export function named(databaseUrl: string, applicationName: string): string {
  const parameter = new URLSearchParams({ application_name: applicationName });
  return `${databaseUrl}${databaseUrl.includes("?") ? "&" : "?"}${parameter}`;
}

/** A worker's pools. They are apart so that neither slow tools nor a backlog can make it miss a heartbeat. */
export class Connections {
  readonly engine: pg.Pool;
  readonly tools: pg.Pool;
  readonly heartbeat: pg.Pool;
  readonly #sockets = new Sockets();

  constructor(databaseUrl: string, workerId: string) {
    const common = {
      connectionString: named(databaseUrl, `yoke worker ${workerId}`),
      stream: this.#sockets.create,
    };
    this.engine = createPool({ ...common, max: 6, connectionTimeoutMillis: 10_000, query_timeout: 60_000 });
    this.tools = createPool({ ...common, max: 12, connectionTimeoutMillis: 10_000 });
    this.heartbeat = createPool({ ...common, max: 1, connectionTimeoutMillis: 3000, query_timeout: 5000 });
  }

  /** Fails every statement that is waiting, for when the network has gone silent. New connections follow. */
  cut(): void {
    this.#sockets.cut();
  }

  async close(): Promise<void> {
    const timer = setTimeout(() => this.cut(), 1000);
    await Promise.all([this.engine.end(), this.tools.end(), this.heartbeat.end()]);
    clearTimeout(timer);
  }
}
