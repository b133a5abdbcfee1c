import type { Caps } from "./conversion.js";
import { Converter } from "./converter.js";

const size = 2;

/** The processes together may take half of a container's memory. A 48-megapixel HEIC photo needs most of the cap. */
const defaultCaps: Caps = {
  ms: 20_000,
  memoryBytes: Math.min(2 ** 30, (process.constrainedMemory() || Number.POSITIVE_INFINITY) / 2 / size),
};

/** Lends converters. A tenant has at most one at a time, so its files never keep another tenant's from the other. */
export class ConverterPool {
  readonly #free: Converter[];
  readonly #busyTenants = new Set<string>();
  /** Each tenant's waiters in order of arrival, with the tenant that was served longest ago first. */
  readonly #waiting = new Map<string, Set<(converter: Converter) => void>>();

  constructor(workerGone: AbortSignal, caps = defaultCaps) {
    const converters = Array.from({ length: size }, () => new Converter(caps));
    this.#free = [...converters];
    workerGone.addEventListener("abort", () => {
      for (const converter of converters) converter.stop();
    });
  }

  async use<Result>(
    tenantId: string,
    signal: AbortSignal,
    work: (converter: Converter) => Promise<Result>,
  ): Promise<Result> {
    const converter = await this.#take(tenantId, signal);
    try {
      return await work(converter);
    } finally {
      const waiters = this.#waiting.get(tenantId);
      if (waiters && this.#waiting.delete(tenantId)) this.#waiting.set(tenantId, waiters);
      this.#busyTenants.delete(tenantId);
      this.#free.push(converter);
      this.#lend();
    }
  }

  #take(tenantId: string, signal: AbortSignal): Promise<Converter> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const waiters = this.#waiting.get(tenantId) ?? new Set();
      const leave = () => {
        signal.removeEventListener("abort", onAbort);
        waiters.delete(waiter);
        if (waiters.size === 0) this.#waiting.delete(tenantId);
      };
      const onAbort = () => {
        leave();
        reject(signal.reason);
      };
      const waiter = (converter: Converter) => {
        leave();
        resolve(converter);
      };
      signal.addEventListener("abort", onAbort);
      this.#waiting.set(tenantId, waiters.add(waiter));
      this.#lend();
    });
  }

  #lend(): void {
    for (const [tenantId, [first]] of this.#waiting) {
      if (this.#busyTenants.has(tenantId)) continue;
      // The one that was used last, whose process is likely to be running still.
      const converter = this.#free.pop();
      if (!converter) return;
      this.#busyTenants.add(tenantId);
      first?.(converter);
    }
  }
}
