import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";

/** Reading so much takes about a twentieth of the event loop's time. */
const bytesPerMs = 8000;
/** So a body of 1 MiB that comes alone never waits. */
const burstMs = 140;

/** Bounds the rate at which each key's bodies are read. The senders wait, since the socket's window fills. */
export class Intake {
  readonly #paidUntil = new LRUCache<string, number>({ max: 10_000 });

  /** Counts bytes that have been read, and settles when more may be. */
  async read(key: string, bytes: number): Promise<void> {
    const now = performance.now();
    const paidUntil = Math.max(this.#paidUntil.get(key) ?? 0, now - burstMs) + bytes / bytesPerMs;
    this.#paidUntil.set(key, paidUntil);
    if (paidUntil > now) await sleep(paidUntil - now);
  }
}
