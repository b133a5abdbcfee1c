import type { Queryable } from "../db/query.js";
import { addJobs } from "../db/workers.js";
import type { LingeringTask } from "../tasks/task-list.js";
import type { JobRunner } from "./job-runner.js";

/** Turns any number of wake-ups into at most one job for each task that is not already running here. */
export class Dispatcher {
  readonly #db: Queryable;
  readonly #workerId: string;
  readonly #tasks: Map<string, LingeringTask>;
  readonly #runner: JobRunner;
  readonly #wanted = new Set<string>();
  #adding: Promise<void> | undefined;
  #isOpen = false;

  constructor(db: Queryable, workerId: string, tasks: Map<string, LingeringTask>, runner: JobRunner) {
    this.#db = db;
    this.#workerId = workerId;
    this.#tasks = tasks;
    this.#runner = runner;
  }

  /** Wake-ups are ignored until the worker is registered. Its next heartbeat repeats them. */
  start(): void {
    this.#isOpen = true;
  }

  /** The name may come from a notification, which anyone can send. */
  wake(task: string): void {
    if (!this.#isOpen || this.#tasks.get(task)?.wake() !== false) return;
    this.#wanted.add(task);
    this.#adding ??= this.#addJobs();
  }

  async stop(): Promise<void> {
    this.#isOpen = false;
    await this.#adding;
  }

  async #addJobs(): Promise<void> {
    do {
      await new Promise(setImmediate);
      const tasks = [...this.#wanted].filter((name) => !this.#tasks.get(name)?.isRunning);
      this.#wanted.clear();
      if (tasks.length === 0) break;
      // A wake-up that cannot be stored is repeated by the heartbeat, which also reports the outage.
      await addJobs(this.#db, tasks, this.#workerId).catch(() => {});
      this.#runner.nudge(tasks.length);
    } while (this.#wanted.size > 0 && this.#isOpen);
    this.#adding = undefined;
  }
}
