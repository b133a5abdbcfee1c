import { Wakeup } from "../core/wakeup.js";
import type { Queryable } from "../db/query.js";
import { type HeartbeatAnswer, sendHeartbeat, type WorkerReport } from "../db/workers.js";

export interface HeartbeatOptions {
  db: Queryable;
  report(): Omit<WorkerReport, "afterGap">;
  onAnswer(answer: HeartbeatAnswer): Promise<void>;
  onFailure(error: unknown): void;
}

const intervalMs = 500;
/** The shortest silence for which a worker can be given up. */
const gapMs = 3000;

/** The one statement that an idle worker repeats. It proves the worker alive, and is also its poll. */
export class Heartbeat {
  readonly #options: HeartbeatOptions;
  readonly #early = new Wakeup();
  #answeredAt: number | undefined;
  #steadySince = 0;
  #running: Promise<void> | undefined;
  #isStopped = false;

  constructor(options: HeartbeatOptions) {
    this.#options = options;
  }

  get isHealthy(): boolean {
    return this.#answeredAt !== undefined && performance.now() - this.#answeredAt < gapMs;
  }

  /** For how long it has been answered without a gap. */
  get steadyMs(): number {
    return this.isHealthy ? performance.now() - this.#steadySince : 0;
  }

  /** Resolves once the worker is registered, which must come before it claims a turn. */
  async start(): Promise<void> {
    await this.#beat();
    this.#running = this.#repeat();
  }

  beatNow(): void {
    this.#early.set();
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    this.#early.set();
    await this.#running;
  }

  async #beat(): Promise<void> {
    const { db, report, onAnswer } = this.#options;
    const answer = await sendHeartbeat(db, {
      ...report(),
      afterGap: this.#answeredAt !== undefined && !this.isHealthy,
    });
    if (!this.isHealthy) this.#steadySince = performance.now();
    this.#answeredAt = performance.now();
    await onAnswer(answer);
  }

  async #repeat(): Promise<void> {
    for (;;) {
      await this.#early.wait(intervalMs);
      if (this.#isStopped) return;
      this.#early.clear();
      await this.#beat().catch(this.#options.onFailure);
    }
  }
}
