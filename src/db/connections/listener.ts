import { randomUUID } from "node:crypto";
import { createRequire } from "node:module";
import type pg from "pg";
import type { Subscriber } from "pg-listen";
import { Wakeup } from "../../core/wakeup.js";
import type { Queryable } from "../query.js";
import { Sockets } from "./pool.js";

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
  readonly #sockets = new Sockets();
  readonly #interrupted = new Wakeup();
  readonly #running: Promise<void>;
  #closed = false;
  #isListening = false;

  constructor(options: ListenerOptions) {
    this.#options = options;
    this.#running = this.#run();
  }

  get isListening(): boolean {
    return this.#isListening;
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#interrupted.set();
    this.#sockets.cut();
    await this.#running;
  }

  async #run(): Promise<void> {
    for (let delayMs = firstDelayMs; !this.#closed; ) {
      const state = await this.#listenUntilLost();
      // A pooler will not start passing notifications soon, but a server that is down may be back at any moment.
      delayMs = this.#isListening ? firstDelayMs : Math.min(2 * delayMs, state === "deaf" ? 300_000 : 2000);
      this.#isListening = false;
      if (this.#closed) return;
      this.#options.onState(state);
      this.#interrupted.clear();
      await this.#interrupted.wait(delayMs);
    }
  }

  async #listenUntilLost(): Promise<"disconnected" | "deaf"> {
    const { connection, db, channels, onState } = this.#options;
    // pg-listen's own reconnection ignores close() and its health check never times out, so both are off.
    const subscriber: Subscriber = createSubscriber(
      { ...connection, stream: this.#sockets.create, connectionTimeoutMillis: 5000, query_timeout: probeTimeoutMs },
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
      if (!(await hears(db.query({ text: "select pg_notify($1, '')", values: [probe] })))) {
        await subscriber.unlisten(probe);
        return "deaf";
      }
      for (const [channel, handle] of Object.entries(channels)) {
        subscriber.notifications.on(channel, (payload) => handle(String(payload ?? "")));
        await subscriber.listenTo(channel);
      }
      this.#isListening = true;
      onState("listening");
      do await this.#interrupted.wait(probeIntervalMs);
      while (await hears(subscriber.notify(probe, undefined)));
    } catch {
      // Whatever failed, the remedy is a new connection.
    } finally {
      void subscriber.close().catch(() => {});
      this.#sockets.cut();
    }
    return "disconnected";
  }
}
