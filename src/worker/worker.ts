import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { SetupError } from "../core/errors.js";
import { type Log, loggable } from "../core/log.js";
import { Wakeup } from "../core/wakeup.js";
import { Listener } from "../db/connections/listener.js";
import { isConnectionFault, isTransient } from "../db/faults.js";
import { assertSchema } from "../db/schema/migrate.js";
import { yokeMigrations } from "../db/schema/migration-files.js";
import { type HeartbeatAnswer, type Load, readLoad, removeWorker } from "../db/workers.js";
import { createTasks, type TaskResources, type Tasks } from "../tasks/task-list.js";
import { Connections, named } from "./connections.js";
import { Dispatcher } from "./dispatcher.js";
import { Heartbeat } from "./heartbeat.js";
import { JobRunner } from "./job-runner.js";

export interface WorkerSettings
  extends Pick<
    TaskResources,
    "config" | "resolveModel" | "blobs" | "concurrency" | "listenUrl" | "log" | "extraCapabilities" | "onlyTenantId"
  > {
  databaseUrl: string;
  shutdownGraceMs: number;
}

const listenerWaitMs = 1000;
const pollingNotice =
  "Notifications do not arrive, so the worker is polling. Set YOKE_LISTEN_URL to a direct connection.";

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
        ...this.#tasks.file,
      }),
      onAnswer: (answer) => this.#follow(answer),
      onFailure: (error) => this.#reportOutage(error),
    });
    let requestStop!: (reason?: Error) => void;
    this.stopped = new Promise<Error | undefined>((resolve) => {
      requestStop = resolve;
    }).then((reason) => this.#shutDown(reason).then(() => reason));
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
    // Listening comes before any turn, so that even a death in the first one is noticed quickly.
    const listenerReported = new Wakeup();
    this.#listener = this.#listen(listenerReported);
    await listenerReported.wait(listenerWaitMs);
    await this.#heartbeat.start();
    this.#dispatcher.start();
    this.#heartbeat.beatNow();
    this.#dispatcher.wake("maintenance");
    this.#maintenanceTimer = setInterval(() => this.#dispatcher.wake("maintenance"), 60_000).unref();
  }

  /** Lets running steps finish for a bounded time, and hands the rest back. */
  async stop(): Promise<void> {
    this.#requestStop();
    await this.stopped;
  }

  #listen(reported: Wakeup): Listener {
    const { listenUrl, databaseUrl } = this.#settings;
    let isExplained = false;
    return new Listener({
      // Other workers look for this name, to learn of this one's death at once.
      connection: { connectionString: named(listenUrl ?? databaseUrl, `yoke listener ${this.id}`) },
      db: this.#connections.engine,
      channels: {
        yoke_wake: (task) => (task === "heartbeat" ? this.#heartbeat.beatNow() : this.#dispatcher.wake(task)),
      },
      onState: (state) => {
        reported.set();
        if (state === "listening") this.#heartbeat.beatNow();
        // A lost connection is only news if it is to a URL of its own, and that has never worked.
        else if (!isExplained && (state === "deaf" || listenUrl)) this.#log.warn({ listener: state }, pollingNotice);
        else return;
        isExplained = true;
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
    if (isTransient(error)) return;
    // A later schema may have no heartbeat of this shape with which to announce itself.
    assertSchema(this.#connections.engine).catch((refusal: unknown) => {
      if (refusal instanceof SetupError) this.#requestStop(refusal);
    });
  }

  async #shutDown(reason: Error | undefined): Promise<void> {
    clearInterval(this.#maintenanceTimer);
    // Nothing is finished on a schema that this release does not know.
    const graceMs = reason ? 0 : this.#settings.shutdownGraceMs;
    await Promise.all([this.#tasks.processor.stop(graceMs), this.#tasks.courier.stop(graceMs)]);
    this.#gone.abort();
    // If the database is away, the other workers clear up.
    const tooLate = sleep(3000, undefined, { ref: false });
    const attempt = (work: Promise<unknown>) => Promise.race([work.catch(() => {}), tooLate]);
    // The steps that finished during the grace period may have no other worker to forward them.
    if (!reason) await attempt(this.#forwardLastReplies());
    await attempt(
      Promise.all([this.#dispatcher.stop(), this.#runner.stop(), this.#heartbeat.stop(), this.#listener?.close()]),
    );
    await attempt(removeWorker(this.#connections.heartbeat, this.id));
    await this.#connections.close();
    this.#log.info({ workerId: this.id }, "The worker has stopped.");
  }

  async #forwardLastReplies(): Promise<void> {
    const { egress } = this.#tasks;
    while ((await egress.round()) === "more" || egress.isBusy?.());
  }
}
