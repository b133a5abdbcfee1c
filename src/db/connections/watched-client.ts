import type { Socket } from "node:net";
import pg from "pg";
import { fromDriver } from "../faults.js";
import type { Backend } from "./backends.js";

/** A statement that has yet to be answered. */
export interface Statement {
  /** When it was sent, or last known to be getting somewhere. */
  quietSince: number;
  /** The socket's counts at that time. */
  bytesRead: number;
  bytesWritten: number;
  /** How often in a row it has been found to get nowhere. */
  strikes: number;
}

const goodbyeMs = 1000;

/** A connection whose statements can be found in pg_stat_activity, through any pooler, by the comment before them. */
export class WatchedClient extends pg.Client {
  declare readonly processID: number | null;
  statement: Statement | undefined;
  /** The run of the server that it logged in to, once that has answered. */
  server: string | undefined;
  /** It is to be closed, and not used again. */
  isRetired = false;
  readonly #tag: string;
  readonly #openedAt = performance.now();

  constructor(config: pg.ClientConfig, tag: string) {
    super({ keepAlive: true, keepAliveInitialDelayMillis: 10_000, ...config });
    this.#tag = tag;
    // A lost connection also rejects the query in flight, which is where it gets reported.
    this.on("error", () => {});
    this.on("drain", () => {
      this.statement = undefined;
    });
  }

  get socket(): Socket {
    return this.connection.stream as Socket;
  }

  get backend(): Backend {
    return { tag: this.#tag, pid: this.processID, ageMs: performance.now() - this.#openedAt };
  }

  /** Once it has closed: whether the server may not know. A proxy can answer a goodbye without passing it on. */
  get mayLeaveBackend(): boolean {
    return this.processID !== null && (this.isRetired || !this.socket.readableEnded);
  }

  /** Fails its statement, and closes it without waiting for the other end. */
  cut(reason: string): void {
    this.isRetired = true;
    this.connection.emit("error", new Error(reason));
    this.socket.destroy();
  }

  override query(config: unknown, ...rest: unknown[]): never {
    const { bytesRead, bytesWritten } = this.socket;
    this.statement ??= { quietSince: performance.now(), bytesRead, bytesWritten, strikes: 0 };
    const given = typeof config === "string" ? { text: config } : (config as pg.QueryConfig);
    return rejectingFromDriver(Reflect.apply(super.query, this, [{ ...given, text: this.#tag + given.text }, ...rest]));
  }

  /** pg would wait for ever for a silent server to close its end. */
  override end(...args: unknown[]): never {
    setTimeout(() => this.socket.destroy(), goodbyeMs).unref();
    return Reflect.apply(super.end, this, args) as never;
  }
}

/** For the result of one of pg's methods, which is no promise when the method is given a callback. */
export function rejectingFromDriver(result: Promise<unknown> | undefined): never {
  return result?.catch((error: unknown) => Promise.reject(fromDriver(error))) as never;
}
