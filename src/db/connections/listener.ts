import { randomUUID } from "node:crypto";
import { createRequire } from "node:module";
import { Socket } from "node:net";
import type pg from "pg";
import type { Subscriber } from "pg-listen";
import { withDeadline } from "../../core/deadline.js";
import { Wakeup } from "../../core/wakeup.js";
import type { Queryable } from "../query.js";

const createSubscriber: typeof import("pg-listen").default = createRequire(import.meta.url)("pg-listen");

export interface ListenerOptions {
  connection: pg.ClientConfig;
  /** Sends the first probe, which must come from another session to prove anything. */
  db: Queryable;
  /** Anyone can send a payload, so handlers get it unparsed and treat it as a hint. */
  channels: Record<string, (payload: string) => void>;
  /** Nothing is replayed: on `listening`, catch up from the tables. `deaf` means a pooler swallows notifications. */
  onState(state: "listening" | "disconnected" | "deaf"): void;
}

const firstDelayMs = 250;
const probeTimeoutMs = 3000;
const probeIntervalMs = 5000;

/** Keeps a LISTEN connection, and proves with probes that notifications really arrive on it. */
export class Listener {
  readonly #options: ListenerOptions;
  readonly #closing = new AbortController();
  readonly #interrupted = new Wakeup();
  readonly #running: Promise<void>;
  #socket: Socket | undefined;
  /** The probes of earlier connections that were heard, and so had a backend to themselves. */
  readonly #formerProbes: string[] = [];
  #hasListened = false;
  #isListening = false;

  constructor(options: ListenerOptions) {
    this.#options = options;
    this.#running = this.#run();
  }

  get isListening(): boolean {
    return this.#isListening;
  }

  get #closed(): boolean {
    return this.#closing.signal.aborted;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#interrupted.set();
    this.#socket?.destroy();
    await this.#running;
  }

  async #run(): Promise<void> {
    for (let delayMs = firstDelayMs; !this.#closed; ) {
      const state = await this.#listenUntilLost();
      // A pooler will not start passing notifications soon, but a server that is down may be back at any moment.
      // Where probes have been heard before, one that is missed was only late.
      const longestMs = state === "deaf" && !this.#hasListened ? 30_000 : 2000;
      delayMs = this.#isListening ? firstDelayMs : Math.min(2 * delayMs, longestMs);
      this.#isListening = false;
      if (this.#closed) return;
      this.#options.onState(state);
      this.#interrupted.clear();
      await this.#interrupted.wait(delayMs);
    }
  }

  async #listenUntilLost(): Promise<"disconnected" | "deaf"> {
    const { connection, channels, onState } = this.#options;
    const socket = new Socket();
    this.#socket = socket;
    // pg-listen's own reconnection ignores close() and its health check never times out, so both are off.
    const subscriber: Subscriber = createSubscriber(
      { ...connection, stream: () => socket, connectionTimeoutMillis: 5000, query_timeout: probeTimeoutMs },
      { parse: (payload) => payload, retryLimit: 1, paranoidChecking: false },
    );
    const probe = `yoke_probe_${randomUUID()}`;
    let isHeard = false;
    let isLost = false;
    const hears = async (send: Promise<unknown>): Promise<boolean> => {
      isHeard = false;
      await send;
      if (!isHeard) await this.#interrupted.wait(probeTimeoutMs);
      if (isLost || this.#closed) throw new Error("The listening connection has closed");
      this.#interrupted.clear();
      return isHeard;
    };
    subscriber.events.on("error", () => {
      isLost = true;
      this.#interrupted.set();
    });
    subscriber.notifications.on(probe, () => {
      isHeard = true;
      this.#interrupted.set();
    });

    try {
      this.#interrupted.clear();
      await subscriber.connect();
      // The probe alone comes first: behind a pooler, each LISTEN is left on a connection that others will use.
      await subscriber.listenTo(probe);
      if (!(await hears(this.#send("select pg_notify($1, '')", [probe])))) {
        await subscriber.unlisten(probe);
        return "deaf";
      }
      for (const [channel, handle] of Object.entries(channels)) {
        subscriber.notifications.on(channel, (payload) => handle(String(payload ?? "")));
        await subscriber.listenTo(channel);
      }
      this.#isListening = true;
      this.#hasListened = true;
      onState("listening");
      void this.#endFormerBackends(this.#formerProbes.splice(0, Number.POSITIVE_INFINITY, probe));
      while (await hears(subscriber.notify(probe, undefined))) await this.#interrupted.wait(probeIntervalMs);
    } catch {
      // Whatever failed, the remedy is a new connection.
    } finally {
      void subscriber.close().catch(() => {});
      socket.destroy();
    }
    return "disconnected";
  }

  /** The pool may be the app's own, with no limit on how long it waits. */
  #send(text: string, values: unknown[]): Promise<unknown> {
    const deadline = { ms: 2 * probeTimeoutMs, signal: this.#closing.signal, expired: () => new Error("No answer") };
    return withDeadline(deadline, () => this.#options.db.query({ text, values }));
  }

  /** A listener that nobody reads keeps its connection slot, and fills the server's queue of notifications. */
  async #endFormerBackends(probes: string[]): Promise<void> {
    if (probes.length === 0) return;
    const text = `select pg_terminate_backend(pid) from pg_stat_activity
      where usename = session_user and datname = current_database() and query = any ($1)`;
    // Another attempt follows the next loss of a connection.
    await this.#send(text, [probes.map((probe) => `NOTIFY "${probe}"`)]).catch(() => {
      this.#formerProbes.push(...probes.slice(0, 100));
    });
  }
}
