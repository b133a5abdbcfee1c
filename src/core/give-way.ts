import { setTimeout as sleep } from "node:timers/promises";
import { FairQueue } from "./fair-queue.js";

/** For so long after a tenant was served, it is likely to want more. */
const presentMs = 2000;
/** Work that is over so soon has been in nobody's way. */
const unnoticedMs = 10;
const restFactor = 4;
const longestRestMs = 8000;

/**
 * A fair share of connections is no fair share of the database's cores, which a few heavy statements can fill. So while
 * a process serves several tenants, heavy work goes one piece at a time in its lane, with a rest after each.
 */
export class GiveWay {
  readonly #lanes = new Map<string, FairQueue>();
  #last = { tenantId: "", at: Number.NEGATIVE_INFINITY };
  #sharedUntil = 0;

  /** Whether more than one tenant has been served lately. */
  get isShared(): boolean {
    return performance.now() < this.#sharedUntil;
  }

  serve(tenantId: string): void {
    if (tenantId !== this.#last.tenantId) this.#sharedUntil = this.#last.at + presentMs;
    this.#last = { tenantId, at: performance.now() };
  }

  /** How long to rest after heavy work that took so long. */
  restMs(workMs: number): number {
    return this.isShared ? Math.min(restFactor * Math.max(workMs - unnoticedMs, 0), longestRestMs) : 0;
  }

  /** It has room for two keys at once, so that one cannot keep the others out. Work settles before its rest begins. */
  lane(name: string): Pick<FairQueue, "run"> {
    return { run: (key, work, signal) => this.#run(name, key, work, signal) };
  }

  #run<Result>(name: string, key: string, work: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    if (!this.isShared) return work();
    const lane = this.#lanes.get(name) ?? new FairQueue({ slots: 2, reserved: 1 });
    this.#lanes.set(name, lane);
    return new Promise((resolve, reject) => {
      const workAndRest = async (): Promise<void> => {
        const startedAt = performance.now();
        await work().then(resolve, reject);
        const restMs = this.restMs(performance.now() - startedAt);
        if (restMs > 0) await sleep(restMs, undefined, { ref: false });
      };
      lane
        .run(key, workAndRest, signal)
        .catch(reject)
        .finally(() => lane.isIdle && this.#lanes.get(name) === lane && this.#lanes.delete(name));
    });
  }
}
