import { Logger, runTaskList, type WorkerPool } from "graphile-worker";
import type pg from "pg";
import type { Log } from "../core/log.js";
import { isTransient, retryTransient, sqlState } from "../db/faults.js";
import type { Queryable } from "../db/query.js";
import type { LingeringTask } from "../tasks/task-list.js";

/** Graphile Worker reads its tasks' ids once, so a timeout that passed for an empty result would leave it with none. */
const mayPass = (error: unknown): boolean => isTransient(error) || sqlState(error) === "57014";

/**
 * The pool that Graphile Worker sees. Its statements wait out an outage and never reject, since a rejection would
 * end the process; at worst a wake-up is lost, which the heartbeat makes good. Its request for a LISTEN connection
 * (the one made with a callback) is never answered: the dispatcher nudges it instead, and so another Graphile
 * Worker's migration, which is announced to the whole database, cannot shut it down.
 */
function shelteredPool(db: Queryable, stopping: AbortSignal): pg.Pool {
  const client = {
    query: (config: pg.QueryConfig) =>
      retryTransient(() => db.query(config), stopping, mayPass).catch(() => ({ rows: [] })),
    release: () => {},
  };
  return { connect: async () => client } as unknown as pg.Pool;
}

/** Runs the tasks under Graphile Worker, and starts it again if it ever stops by itself. */
export class JobRunner {
  readonly #db: Queryable;
  readonly #tasks: Map<string, LingeringTask>;
  readonly #log: Log;
  readonly #stopping = new AbortController();
  #pool: WorkerPool;

  constructor(db: Queryable, tasks: Map<string, LingeringTask>, log: Log) {
    this.#db = db;
    this.#tasks = tasks;
    this.#log = log;
    this.#pool = this.#start();
  }

  get poolId(): string {
    return this.#pool.id;
  }

  get runningTasks(): string[] {
    return [...this.#tasks].flatMap(([name, task]) => (task.isRunning ? [name] : []));
  }

  /** Tells the runner that this many jobs have been added. */
  nudge(jobs: number): void {
    if (!this.#pool._shuttingDown) this.#pool.nudge(jobs);
  }

  /** Graphile Worker remembers the ids of its tasks, which a database that has lost them gives out afresh. */
  restart(): void {
    if (this.#stopping.signal.aborted) return;
    const former = this.#pool;
    this.#pool = this.#start();
    // Its tasks go on, and it ends with the last of them.
    Promise.resolve(former.gracefulShutdown()).catch(() => {});
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    for (const task of this.#tasks.values()) task.stop();
    await this.#pool.gracefulShutdown();
  }

  #run(task: LingeringTask): Promise<void> {
    // This job may be another worker's, and the one that the nudge was for may still be waiting.
    setImmediate(() => this.nudge(1));
    return task.run();
  }

  #start(): WorkerPool {
    const pool = runTaskList(
      {
        schema: "yoke_worker",
        concurrency: this.#tasks.size,
        forbiddenFlags: () => this.runningTasks,
        pollInterval: 60_000,
        noHandleSignals: true,
        noPreparedStatements: true,
        logger: new Logger(() => (level, message) => {
          if (level === "error" && !this.#stopping.signal.aborted)
            this.#log.error({ from: "graphile-worker" }, message);
        }),
      },
      Object.fromEntries([...this.#tasks].map(([name, task]) => [name, () => this.#run(task)])),
      shelteredPool(this.#db, this.#stopping.signal),
    );
    const restart = (): void => {
      if (!this.#stopping.signal.aborted && this.#pool === pool) this.#pool = this.#start();
    };
    pool.promise.then(restart, restart);
    return pool;
  }
}
