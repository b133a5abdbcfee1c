import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { BlobStorage } from "../core/blobs.js";
import type { Bridge, DeliveryPolicy } from "../core/bridge.js";
import { SetupError, YokeError } from "../core/errors.js";
import { type Log, loggable } from "../core/log.js";
import { claimDeliveries, type DeliveryClaim, subscribeBridge } from "../db/deliveries.js";
import type { Queryable } from "../db/query.js";
import { bridgeHost } from "./host.js";
import { PieceSender } from "./piece-sender.js";
import { policyOf } from "./policy.js";

export interface CourierOptions {
  bridges: Record<string, Bridge>;
  workerId: string;
  db: Queryable;
  /** For inbound events, which wait for a forum that another transaction holds. */
  inboundDb: Queryable;
  blobs: BlobStorage;
  log: Log;
  wake(): void;
}

/** Each bridge has its own allowance, so that one that is slow uses up nobody else's. */
interface Route {
  bridge: Bridge;
  policy: DeliveryPolicy;
  sending: Map<string, Promise<void>>;
}

/** Runs a worker's bridges: claims their deliveries, and keeps their inbound connections open. */
export class Courier {
  readonly #options: CourierOptions;
  readonly #routes = new Map<string, Route>();
  readonly #closing = new AbortController();
  readonly #stopped = new AbortController();
  readonly #listening: Promise<void>[] = [];

  constructor(options: CourierOptions) {
    this.#options = options;
    setMaxListeners(0, this.#stopped.signal);
    for (const [name, bridge] of Object.entries(options.bridges)) {
      this.#routes.set(name, { bridge, policy: policyOf(bridge), sending: new Map() });
    }
  }

  /** Must come before the worker's first turn, or that turn's reply would be queued for no bridge. */
  async start(): Promise<void> {
    const { db, inboundDb, blobs, log } = this.#options;
    for (const [name, { bridge }] of this.#routes) {
      await subscribeBridge(db, name, bridge).catch((error: unknown) => {
        if (!(error instanceof YokeError)) throw error;
        if (error.code !== "YK404") throw new SetupError(`Invalid config: bridges.${name}: ${error.message}`);
        // Deleting one conversation must not keep every worker from starting.
        log.warn(
          { bridge: name },
          "The conversation that this bridge is limited to was not found, so it gets nothing.",
        );
      });
      const listening = bridge
        .listen?.(bridgeHost(name, inboundDb, blobs, log), this.#closing.signal)
        .catch((error: unknown) => log.error({ bridge: name, ...loggable(error) }, "A bridge has stopped listening."));
      if (listening) this.#listening.push(listening);
    }
  }

  isBusy(): boolean {
    return [...this.#routes.values()].some(({ sending }) => sending.size > 0);
  }

  async round(): Promise<"more" | "idle"> {
    if (this.#closing.signal.aborted) return "idle";
    const { db, workerId } = this.#options;
    const routes = [...this.#routes];
    const { claims, more } = await claimDeliveries(
      db,
      workerId,
      Object.fromEntries(routes.map(([name, { policy, sending }]) => [name, policy.concurrency - sending.size])),
      routes.flatMap(([, { sending }]) => [...sending.keys()]),
    );
    if (!this.#closing.signal.aborted) for (const claim of claims) this.#send(claim);
    return more ? "more" : "idle";
  }

  /** What has not finished in time goes to the next worker, as of unknown outcome. */
  async stop(graceMs: number): Promise<void> {
    this.#closing.abort();
    const finished = Promise.all([
      ...this.#listening,
      ...[...this.#routes.values()].flatMap(({ sending }) => [...sending.values()]),
    ]);
    const grace = new AbortController();
    await Promise.race([finished, sleep(graceMs, undefined, { signal: grace.signal })]);
    grace.abort();
    this.#stopped.abort();
  }

  #send(claim: DeliveryClaim): void {
    const { db, log, wake } = this.#options;
    const { bridge, policy, sending } = this.#routes.get(claim.bridge) as Route;
    const { id } = claim.delivery;
    const stopped = this.#stopped.signal;
    const running: Promise<void> = new PieceSender(claim, { db, log, bridge, policy, stopped })
      .run()
      .catch((error: unknown) => {
        if (!stopped.aborted) log.warn({ deliveryId: id, ...loggable(error) }, "A delivery's progress was not stored.");
      })
      .finally(() => {
        // It may have been claimed again since this attempt gave it back.
        if (sending.get(id) === running) sending.delete(id);
        wake();
      });
    sending.set(id, running);
  }
}
