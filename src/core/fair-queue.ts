export interface FairQueueOptions {
  /** How many pieces of work may run at once. */
  slots: number;
  /** The last free slots, which go only to keys that have nothing running. Default: none. */
  reserved?: number;
}

interface Account {
  running: number;
  /** The slot time that it has used, in milliseconds, up to `countedAt`. */
  cost: number;
  countedAt: number;
  waiting: Set<() => void>;
}

/**
 * Shares slots among keys, such as tenants, by the time for which each has held them. A free slot goes to the waiting
 * key that has used least, and a key's own work starts in order.
 */
export class FairQueue {
  readonly #accounts = new Map<string, Account>();
  readonly #reserved: number;
  #free: number;

  constructor({ slots, reserved = 0 }: FairQueueOptions) {
    this.#free = slots;
    this.#reserved = reserved;
  }

  get isIdle(): boolean {
    return this.#accounts.size === 0;
  }

  /** Runs `work` in a slot. The signal ends only the wait: work that has started keeps its slot until it settles. */
  async run<Result>(key: string, work: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    signal?.throwIfAborted();
    const account = this.#accounts.get(key) ?? this.#open(key);
    try {
      // Nobody who waits could take this slot, or it would not be free.
      if (this.#hasSlotFor(account)) this.#occupy(account, 1);
      else await this.#wait(account, signal);
      try {
        return await work();
      } finally {
        this.#occupy(account, -1);
        this.#startWaiting();
      }
    } finally {
      const isDone = account.running === 0 && account.waiting.size === 0;
      if (isDone && this.#accounts.get(key) === account) this.#accounts.delete(key);
    }
  }

  /** A newcomer starts level with the cheapest key: it goes next, but has saved nothing up by being away. */
  #open(key: string): Account {
    const cost = this.#cheapest(() => true)?.cost ?? 0;
    const account: Account = { running: 0, cost, countedAt: performance.now(), waiting: new Set() };
    this.#accounts.set(key, account);
    return account;
  }

  #wait({ waiting }: Account, signal: AbortSignal | undefined): Promise<void> {
    return new Promise((resolve, reject) => {
      const start = (): void => {
        waiting.delete(start);
        signal?.removeEventListener("abort", giveUp);
        resolve();
      };
      const giveUp = (): void => {
        waiting.delete(start);
        reject(signal?.reason);
      };
      waiting.add(start);
      signal?.addEventListener("abort", giveUp, { once: true });
    });
  }

  #startWaiting(): void {
    while (this.#free > 0) {
      const next = this.#cheapest((account) => account.waiting.size > 0 && this.#hasSlotFor(account));
      if (!next) return;
      this.#occupy(next, 1);
      const [start] = next.waiting;
      start?.();
    }
  }

  #hasSlotFor({ running }: Account): boolean {
    return this.#free > (running > 0 ? this.#reserved : 0);
  }

  #occupy(account: Account, slots: number): void {
    count(account, performance.now());
    account.running += slots;
    this.#free -= slots;
  }

  #cheapest(isEligible: (account: Account) => boolean): Account | undefined {
    const now = performance.now();
    let cheapest: Account | undefined;
    for (const account of this.#accounts.values()) {
      if (!isEligible(account)) continue;
      count(account, now);
      if (!cheapest || account.cost < cheapest.cost) cheapest = account;
    }
    return cheapest;
  }
}

function count(account: Account, now: number): void {
  account.cost += account.running * (now - account.countedAt);
  account.countedAt = now;
}
