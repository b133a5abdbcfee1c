import { sqlState } from "../faults.js";
import type { Queryable } from "../query.js";
import { endBackends, findIdle } from "./backends.js";
import type { Statement, WatchedClient } from "./watched-client.js";

const patrolMs = 1000;
/** A statement is asked after once nothing has been heard of it for so long. */
const quietMs = 3000;
const maxStrikes = 3;
/** A large statement may still be on its way, over a line as slow as this. */
const bytesPerMs = 128;
/** By then the server's keepalives have ended the backend. */
const forgetAfterMs = 600_000;

/**
 * Tells a connection that has gone silent from one whose statement is slow, which no timeout can, by asking the server
 * on a spare connection. It cuts the silent ones, and ends the backends that lost connections leave behind.
 */
export class Watchdog {
  readonly #spare: Queryable;
  readonly #onSilence: () => void;
  /** Each with what to call when its statement is found to be running. */
  readonly #open = new Map<WatchedClient, () => void>();
  /** Each with the time at which it closed. */
  readonly #lost = new Map<WatchedClient, number>();
  #timer: NodeJS.Timeout | undefined;
  #failedLogins = 0;
  #isStopped = false;

  constructor(spare: Queryable, onSilence: () => void) {
    this.#onSilence = onSilence;
    this.#spare = spare;
  }

  get clients(): WatchedClient[] {
    return [...this.#open.keys()];
  }

  watch(client: WatchedClient, onRunning: () => void): void {
    this.#open.set(client, onRunning);
    this.#schedule();
    let isRefused = false;
    client.connection
      .on("errorMessage", (error: unknown) => {
        isRefused = sqlState(error) !== undefined;
      })
      .on("readyForQuery", () => {
        this.#failedLogins = 0;
      })
      .once("end", () => {
        this.#open.delete(client);
        if (client.processID === null && !isRefused) this.#failedLogins++;
        if (client.mayLeaveBackend) this.#lost.set(client, performance.now());
      });
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    clearTimeout(this.#timer);
    await this.#sweep();
  }

  #schedule(): void {
    if (this.#isStopped || this.#open.size + this.#lost.size === 0) return;
    this.#timer ??= setTimeout(async () => {
      await this.#inspect();
      await this.#sweep();
      this.#timer = undefined;
      this.#schedule();
    }, patrolMs).unref();
  }

  async #inspect(): Promise<void> {
    const quiet = this.clients.flatMap((client) => (isQuiet(client) ? [[client, client.statement] as const] : []));
    if (quiet.length === 0) return;
    const backends = quiet.map(([client]) => client.backend);
    const idle = await findIdle(this.#spare, backends).catch(() => undefined);
    // A server that is busy or full gives no verdict either, but it does answer a login.
    if (!idle && this.#failedLogins < 2) return;
    for (const [client, statement] of quiet) {
      if (!statement || client.statement !== statement || !isQuiet(client)) continue;
      if (idle?.has(client.backend.tag) === false) {
        restart(statement, client);
        this.#open.get(client)?.();
      } else if (hasHadTimeToArrive(statement, client) && (!idle || ++statement.strikes >= maxStrikes)) {
        this.#onSilence();
        client.cut("The connection to the database has gone silent");
      }
    }
  }

  async #sweep(): Promise<void> {
    for (const [client, at] of this.#lost) if (performance.now() - at > forgetAfterMs) this.#lost.delete(client);
    const lost = [...this.#lost.keys()];
    if (lost.length === 0) return;
    try {
      const backends = lost.map(({ backend }) => backend);
      await endBackends(this.#spare, backends);
    } catch (error) {
      // A role may have been denied the function.
      if (sqlState(error) !== "42501") return;
    }
    for (const client of lost) this.#lost.delete(client);
  }
}

function isQuiet(client: WatchedClient): boolean {
  const { statement, socket } = client;
  if (statement && statement.bytesRead !== socket.bytesRead) restart(statement, client);
  return statement !== undefined && performance.now() - statement.quietSince >= quietMs;
}

function hasHadTimeToArrive({ quietSince, bytesWritten }: Statement, { socket }: WatchedClient): boolean {
  return performance.now() - quietSince >= (socket.bytesWritten - bytesWritten) / bytesPerMs;
}

function restart(statement: Statement, { socket: { bytesRead, bytesWritten } }: WatchedClient): void {
  Object.assign(statement, { quietSince: performance.now(), bytesRead, bytesWritten, strikes: 0 });
}
