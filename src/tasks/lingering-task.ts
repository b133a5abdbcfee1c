import type { Stage } from "../actors/stage.js";
import { type Log, loggable } from "../core/log.js";
import { Wakeup } from "../core/wakeup.js";

const lingerMs = 1000;

/**
 * A stage as a Graphile Worker task. Its job is only a wake-up: the task runs rounds for as long as work keeps
 * coming, so a busy system pays for one job rather than one for each message.
 */
export class LingeringTask {
  readonly #name: string;
  readonly #stage: Stage;
  readonly #log: Log;
  readonly #wakeup = new Wakeup();
  #isRunning = false;
  #isStopping = false;

  constructor(name: string, stage: Stage, log: Log) {
    this.#name = name;
    this.#stage = stage;
    this.#log = log;
  }

  get isRunning(): boolean {
    return this.#isRunning;
  }

  /** Asks for another round. False if the task is not running, and so needs a job. */
  wake(): boolean {
    this.#wakeup.set();
    return this.#isRunning;
  }

  stop(): void {
    this.#isStopping = true;
    this.#wakeup.set();
  }

  async run(): Promise<void> {
    if (this.#isRunning) return;
    this.#isRunning = true;
    for (let blockedMs = 1; !this.#isStopping; ) {
      this.#wakeup.clear();
      const outcome = await this.#stage.round().catch((error: unknown) => {
        // The heartbeat wakes the task again for as long as its work is due.
        if (!this.#isStopping) this.#log.warn({ task: this.#name, ...loggable(error) }, "A round of work failed.");
        return "idle";
      });
      blockedMs = outcome === "blocked" ? Math.min(2 * blockedMs, 250) : 1;
      if (outcome === "blocked") await this.#wakeup.wait(blockedMs);
      else if (outcome === "idle") await this.#linger();
      if (outcome === "idle" && !this.#wakeup.isSet) break;
    }
    this.#isRunning = false;
  }

  async #linger(): Promise<void> {
    while (!(await this.#wakeup.wait(lingerMs)) && this.#stage.isBusy?.());
  }
}
