import type { Bridge, DeliveryPolicy, Piece, Receipt } from "../core/bridge.js";
import { withDeadline } from "../core/deadline.js";
import type { Log } from "../core/log.js";
import { beginPiece, type DeliveryClaim, type Progress, recordProgress } from "../db/deliveries.js";
import { retryTransient } from "../db/faults.js";
import type { Queryable } from "../db/query.js";
import { asDeliveryError, retryDelayMs } from "./policy.js";

export interface PieceSenderDependencies {
  db: Queryable;
  log: Log;
  bridge: Bridge;
  policy: DeliveryPolicy;
  stopped: AbortSignal;
}

/** Less than the shortest silence after which a worker's deliveries go to another. */
const permissionLastsMs = 2000;

/** Sends the pieces of one claimed delivery, and stores its progress before and after each. */
export class PieceSender {
  readonly #claim: DeliveryClaim;
  readonly #with: PieceSenderDependencies;
  #piecesSent: number;

  constructor(claim: DeliveryClaim, dependencies: PieceSenderDependencies) {
    this.#claim = claim;
    this.#with = dependencies;
    this.#piecesSent = claim.piecesSent;
  }

  async run(): Promise<void> {
    const { bridge } = this.#with;
    let pieces: string[];
    try {
      pieces = await bridge.render(this.#claim.delivery);
    } catch (error) {
      return this.#record(this.#failure(error, false));
    }
    let progress: Progress = { status: "sending" };
    while (progress.status === "sending") {
      const content = pieces[this.#piecesSent];
      progress = content === undefined ? { status: "skipped" } : await this.#deliver(content, pieces.length);
      await this.#record(progress);
    }
  }

  async #deliver(content: string, pieces: number): Promise<Progress> {
    const { bridge, policy } = this.#with;
    const { inDoubtMs, piecesSent } = this.#claim;
    if (bridge.find && inDoubtMs !== null && this.#piecesSent === piecesSent) {
      try {
        const found = await this.#call(bridge.find, content);
        if (found) return this.#success(found, pieces);
      } catch (error) {
        return this.#failure(error, false);
      }
      if (inDoubtMs < policy.settleMs) return { status: "pending", delayMs: policy.settleMs - inDoubtMs };
    }
    if (!(await this.#begin())) return { status: "pending" };
    return this.#call(bridge.send, content).then(
      (receipt) => this.#success(receipt, pieces),
      (error: unknown) => this.#failure(error, true),
    );
  }

  /** A process that was frozen while it asked must ask again, since the answer may be out of date. */
  async #begin(): Promise<boolean> {
    const { db, stopped } = this.#with;
    for (;;) {
      stopped.throwIfAborted();
      const askedAt = performance.now();
      if (!(await retryTransient(() => beginPiece(db, this.#claim), stopped))) return false;
      if (performance.now() - askedAt < permissionLastsMs) return true;
    }
  }

  /** Ends on time even if the bridge ignores the signal. */
  #call<Result>(method: (piece: Piece) => Promise<Result>, content: string): Promise<Result> {
    const { bridge, policy, stopped } = this.#with;
    const expired = () => new DOMException("The time is up.", "TimeoutError");
    return withDeadline({ ms: policy.timeoutMs, signal: stopped, expired }, async (signal) =>
      method.call(bridge, { delivery: this.#claim.delivery, index: this.#piecesSent, content, signal }),
    );
  }

  #success(receipt: Receipt | undefined, pieces: number): Progress {
    const piecesSent = ++this.#piecesSent;
    const status = piecesSent < pieces ? "sending" : "sent";
    return { status, piecesSent, externalId: receipt?.externalId, inDoubt: false };
  }

  #failure(thrown: unknown, wasSending: boolean): Progress {
    const { policy, log } = this.#with;
    const { bridge, delivery, ageMs, failures, piecesSent } = this.#claim;
    const error = asDeliveryError(thrown);
    const isFinal = error.kind === "permanent" || ageMs >= policy.giveUpAfterMs;
    log.warn(
      { bridge, deliveryId: delivery.id, reason: error.message },
      isFinal ? "A delivery failed for good. See yoke.deliveries." : "A delivery failed, and will be tried again.",
    );
    return {
      status: isFinal ? "failed" : "pending",
      error: error.message,
      inDoubt: wasSending ? error.kind === "unknown" : undefined,
      delayMs: retryDelayMs(policy, this.#piecesSent === piecesSent ? failures : 0, error),
    };
  }

  #record(progress: Progress): Promise<void> {
    const { db, stopped } = this.#with;
    return retryTransient(() => recordProgress(db, this.#claim, progress), stopped);
  }
}
