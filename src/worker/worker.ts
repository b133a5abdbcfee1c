import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { SetupError } from "../core/errors.js";
import { type Log, loggable } from "../core/log.js";
import { isConnectionFault } from "../db/faults.js";
import { Listener } from "../db/listener.js";
import { yokeMigrations } from "../db/migration-files.js";
import { type HeartbeatAnswer, type Load, readLoad, removeWorker } from "../db/workers.js";
import { createTasks, type TaskResources, type Tasks } from "../tasks/task-list.js";
import { Connections } from "./connections.js";
import { Dispatcher } from "./dispatcher.js";
import { Heartbeat } from "./heartbeat.js";
import { JobRunner } from "./job-runner.js";

export interface WorkerSettings
  extends Pick<
    TaskResources,
    "config" | "resolveModel" | "blobs" | "concurrency" | "listenUrl" | "log" | "onModelStep"
  > {
  databaseUrl: string;
  shutdownGraceMs: number;
}

export class Worker {
  readonly id = randomUUID();
  /** Resolves when the worker has stopped: with the reason, if it stopped by itself. */
  readonly stopped: Promise<Error | undefined>;
  readonly #settings: WorkerSettings;
  readonly #log: Log;
  readonly #gone = new AbortController();
  readonly #migration = yokeMigrations().at(-1)?.name;
  readonly #connections: Connections;
  readonly #tasks: Tasks;
  readonly #runner: JobRunner;
  readonly #dispatcher: Dispatcher;
  readonly #heartbeat: Heartbeat;
  readonly #requestStop: (reason?: Error) => void;
  #listener: Listener | undefined;
  #maintenanceTimer: NodeJS.Timeout | undefined;
  #isCutOff = false;

  constructor(settings: WorkerSettings) {
    this.#settings = settings;
    this.#log = settings.log;
    this.#connections = new Connections(settings.databaseUrl, this.id);
    const { engine, tools, heartbeat } = this.#connections;
    this.#tasks = createTasks({
      ...settings,
      workerId: this.id,
      db: engine,
      toolPool: tools,
      workerGone: this.#gone.signal,
      wake: (task) => this.#dispatcher.wake(task),
    });
    this.#runner = new JobRunner(engine, this.#tasks.byName, this.#log);
    this.#dispatcher = new Dispatcher(engine, this.id, this.#tasks.byName, this.#runner);
    this.#heartbeat = new Heartbeat({
      db: heartbeat,
      report: () => ({
        id: this.id,
        jobPool: this.#runner.poolId,
        hostname: hostname(),
        pid: process.pid,
        concurrency: settings.concurrency,
        listening: this.#listener?.isListening ?? false,
        tasks: this.#runner.runningTasks,
        turns: this.#tasks.processor.holds,
      }),
      onAnswer: (answer) => this.#follow(answer),
      onFailure: (error) => this.#reportOutage(error),
    });
    let requestStop!: (reason?: Error) => void;
    this.stopped = new Promise<Error | undefined>((resolve) => {
      requestStop = resolve;
    }).then((reason) => this.#shutDown().then(() => reason));
    this.#requestStop = requestStop;
  }

  /** True while the database answers its heartbeats. */
  get isHealthy(): boolean {
    return this.#heartbeat.isHealthy;
  }

  readLoad(): Promise<Load> {
    return readLoad(this.#connections.engine);
  }

  async start(): Promise<void> {
    await this.#tasks.courier.start();
    await this.#heartbeat.start();
    this.#listener = this.#listen();
    this.#dispatcher.wake("maintenance");
    this.#maintenanceTimer = setInterval(() => this.#dispatcher.wake("maintenance"), 60_000);
  }

  /** Lets running steps finish for a bounded time, and hands the rest back. */
  async stop(): Promise<void> {
    this.#requestStop();
    await this.stopped;
  }

  #listen(): Listener {
    const { listenUrl, databaseUrl } = this.#settings;
    let hasWarned = false;
    return new Listener({
      // Other workers look for this name, to learn of this one's death at once.
      connection: { connectionString: listenUrl ?? databaseUrl, application_name: `yoke listener ${this.id}` },
      db: this.#connections.engine,
      channels: {
        yoke_wake: (task) => (task === "heartbeat" ? this.#heartbeat.beatNow() : this.#dispatcher.wake(task)),
      },
      onState: (state) => {
        if (state === "listening") this.#heartbeat.beatNow();
        if (hasWarned || state === "listening" || (state === "disconnected" && !listenUrl)) return;
        hasWarned = true;
        this.#log.warn(
          {},
          "Notifications do not arrive, so the worker is polling. Set YOKE_LISTEN_URL to a direct connection.",
        );
      },
    });
  }

  #follow({ due, lost, migration }: HeartbeatAnswer): void {
    if (this.#isCutOff) this.#log.info({}, "The database answers again.");
    this.#isCutOff = false;
    this.#tasks.processor.abandon(lost);
    for (const task of due) this.#dispatcher.wake(task);
    if (migration !== this.#migration) {
      this.#requestStop(
        new SetupError(
          `The database has been migrated to ${migration}, which this release does not know: upgrade yoke-pg.`,
        ),
      );
    }
  }

  #reportOutage(error: unknown): void {
    if (!this.#isCutOff) this.#log.warn(loggable(error), "A heartbeat failed. The worker keeps trying.");
    this.#isCutOff = true;
    // After a timeout the other connections are just as silent, and would each take a minute to say so.
    if (isConnectionFault(error) && /timeout/i.test(String(error))) this.#connections.cut();
  }

  async #shutDown(): Promise<void> {
    clearInterval(this.#maintenanceTimer);
    const { shutdownGraceMs } = this.#settings;
    await Promise.all([this.#tasks.processor.stop(shutdownGraceMs), this.#tasks.courier.stop(shutdownGraceMs)]);
    this.#gone.abort();
    const leave = async (): Promise<void> => {
      await this.#forwardLastReplies();
      await Promise.all([
        this.#dispatcher.stop(),
        this.#runner.stop(),
        this.#heartbeat.stop(),
        this.#listener?.close(),
      ]);
      await removeWorker(this.#connections.heartbeat, this.id);
    };
    // If the database is away, the other workers clear up.
    await Promise.race([leave().catch(() => {}), sleep(3000, undefined, { ref: false })]);
    void Promise.allSettled([this.#dispatcher.stop(), this.#heartbeat.stop(), this.#listener?.close()]);
    await this.#connections.close();
    this.#log.info({ workerId: this.id }, "The worker has stopped.");
  }

  /** The steps that finished during the grace period may have no other worker to forward them. */
  async #forwardLastReplies(): Promise<void> {
    await this.#tasks.egress.round().catch(() => {});
  }
}
