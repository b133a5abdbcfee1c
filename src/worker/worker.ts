import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { SetupError } from "../core/errors.js";
import { type Log, loggable } from "../core/log.js";
import { Wakeup } from "../core/wakeup.js";
import type { Listener } from "../db/connections/listener.js";
import { EpochGuard } from "../db/epoch.js";
import { isConnectionFault, isTransient, sqlState } from "../db/faults.js";
import { assertSchema } from "../db/schema/migrate.js";
import { yokeMigrations } from "../db/schema/migration-files.js";
import { shareToolConnections } from "../db/shared-connections.js";
import { type HeartbeatAnswer, type Load, readLoad, removeWorker } from "../db/workers.js";
import { createTasks, type RoundOutcome, type TaskResources, type Tasks } from "../tasks/task-list.js";
import { Connections } from "./connections.js";
import { Dispatcher } from "./dispatcher.js";
import { followEpochs } from "./epochs.js";
import { Heartbeat } from "./heartbeat.js";
import { JobRunner } from "./job-runner.js";
import { listenForWakeUps } from "./listen.js";

export interface WorkerSettings
  extends Pick<
    TaskResources,
    "config" | "resolveModel" | "blobs" | "concurrency" | "listenUrl" | "log" | "extraCapabilities" | "onlyTenantId"
  > {
  databaseUrl: string;
  shutdownGraceMs: number;
}

const listenerWaitMs = 1000;
/** Long enough to find a silent connection and to open another. */
const stalledAfterMs = 9000;

export class Worker {
  readonly id = randomUUID();
  /** Resolves when the worker has stopped: with the reason, if it stopped by itself. */
  readonly stopped: Promise<Error | undefined>;
  readonly #settings: WorkerSettings;
  readonly #log: Log;
  readonly #gone = new AbortController();
  readonly #migration = yokeMigrations().at(-1)?.name;
  readonly #connections: Connections;
  readonly #followEpoch: (epoch: string) => Promise<void>;
  readonly #tasks: Tasks;
  readonly #runner: JobRunner;
  readonly #dispatcher: Dispatcher;
  readonly #heartbeat: Heartbeat;
  readonly #requestStop: (reason?: Error) => void;
  #listener: Listener | undefined;
  #maintenanceTimer: NodeJS.Timeout | undefined;
  #isCutOff = false;
  #isStalled = false;

  constructor(settings: WorkerSettings) {
    this.#settings = settings;
    this.#log = settings.log;
    this.#connections = new Connections(settings.databaseUrl, this.id);
    const { engine, tools, heartbeat } = this.#connections;
    const guard = new EpochGuard(engine);
    this.#tasks = createTasks({
      ...settings,
      workerId: this.id,
      db: guard,
      unguardedDb: engine,
      mayClaim: () => this.isHealthy,
      toolPool: tools,
      toolDb: shareToolConnections(tools),
      workerGone: this.#gone.signal,
      wake: (task) => this.#dispatcher.wake(task),
    });
    this.#runner = new JobRunner(engine, this.#tasks.byName, this.#log);
    this.#dispatcher = new Dispatcher(engine, this.id, this.#tasks.byName, this.#runner);
    this.#followEpoch = followEpochs({
      ...{ workerId: this.id, db: heartbeat, guard, runner: this.#runner, log: this.#log },
      bridges: settings.config.bridges,
      turns: () => this.#tasks.processor.turns,
    });
    this.#heartbeat = new Heartbeat({
      db: heartbeat,
      report: () => ({
        id: this.id,
        jobPool: this.#runner.poolId,
        hostname: hostname(),
        pid: process.pid,
        concurrency: settings.concurrency,
        listening: this.#listener?.isListening ?? false,
        isStalled: this.#isStalled,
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

  /** True while the database answers its heartbeats, and its other statements too. */
  get isHealthy(): boolean {
    return this.#heartbeat.isHealthy && !this.#isStalled;
  }

  readLoad(): Promise<Load> {
    return readLoad(this.#connections.engine);
  }

  async start(): Promise<void> {
    await this.#tasks.courier.start();
    // Listening comes before any turn, so that even a death in the first one is noticed quickly.
    const listenerReported = new Wakeup();
    this.#listener = listenForWakeUps({
      ...this.#settings,
      workerId: this.id,
      db: this.#connections.engine,
      onWake: (task) => (task === "heartbeat" ? this.#heartbeat.beatNow() : this.#dispatcher.wake(task)),
      onReport: () => listenerReported.set(),
    });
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

  async #follow({ due, lost, migration, epoch }: HeartbeatAnswer): Promise<void> {
    if (this.#isCutOff) this.#log.info({}, "The database answers again.");
    this.#isCutOff = false;
    this.#tasks.processor.abandon(lost);
    this.#checkForStall();
    if (migration !== this.#migration) {
      this.#requestStop(
        new SetupError(
          `The database has been migrated to ${migration}, which this release does not know: upgrade yoke-pg.`,
        ),
      );
    }
    await this.#followEpoch(epoch);
    for (const task of due) this.#dispatcher.wake(task);
  }

  #checkForStall(): void {
    this.#connections.probe();
    // While heartbeats failed too, it was the database that was away.
    const isStalled = Math.min(this.#connections.unansweredMs, this.#heartbeat.steadyMs) > stalledAfterMs;
    if (isStalled && !this.#isStalled) {
      this.#log.warn({}, "Only heartbeats reach the database, so the worker leaves its turns to others.");
    }
    this.#isStalled = isStalled;
  }

  #reportOutage(error: unknown): void {
    if (!this.#isCutOff) this.#log.warn(loggable(error), "A heartbeat failed. The worker keeps trying.");
    this.#isCutOff = true;
    // The other connections are likely to be just as silent, or on the same former primary.
    if (isConnectionFault(error) || sqlState(error) === "25006") this.#connections.renew();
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
    const hasMore = (outcome: RoundOutcome) => outcome !== "idle" && outcome !== "blocked";
    while (hasMore(await egress.round()) || egress.isBusy?.());
  }
}
