import { pino } from "pino";
import { openBlobStorage } from "../blobs/storage.js";
import { messageOf, SetupError } from "../core/errors.js";
import type { Log } from "../core/log.js";
import type { Environment } from "../core/settings.js";
import { withConnection } from "../db/connections/with-connection.js";
import { isConnectionFault } from "../db/faults.js";
import { assertSchema } from "../db/schema/migrate.js";
import { assertOwner, assertReadCommitted } from "../db/workers.js";
import { createModelResolver } from "../models/index.js";
import { checkConfig, type WorkerConfigInput } from "../tasks/configuration.js";
import { type MetricsServer, serveMetrics } from "./metrics-server.js";
import { Worker } from "./worker.js";

export interface WorkerOptions {
  databaseUrl: string;
  /** A direct connection, when `databaseUrl` goes through a pooler. Default: YOKE_LISTEN_URL. */
  listenUrl?: string;
  config?: WorkerConfigInput;
  /** How many turns may run at once, with a tenth more for tenants that have none. Default: 100. */
  concurrency?: number;
  /** Copies and answers this tenant's posts alone, and runs no bridges. */
  onlyTenantId?: string;
  /** How long `stop` lets running steps finish. Default: 20 seconds. */
  shutdownGraceMs?: number;
  /** Serves /healthz and /metrics on this port. 0 picks a free one. */
  metricsPort?: number;
  /** The address that `metricsPort` is opened on. Default: 127.0.0.1, since there is no authentication. */
  metricsHost?: string;
  /** Default: warnings and errors, as JSON lines on standard error. */
  logger?: Log;
  /** Where keys, base URLs and storage settings are read from. Default: `process.env`. */
  env?: Environment;
}

export interface RunningWorker {
  id: string;
  /** Where /healthz and /metrics are served, if they are. */
  metricsUrl: string | undefined;
  /** Lets running steps finish for a bounded time, and hands the rest back. */
  stop(): Promise<void>;
  /** Resolves when the worker has stopped: with the reason, if it stopped by itself. */
  stopped: Promise<Error | undefined>;
}

/** Checks the configuration and the database, then runs ingestion, the processor and egress until stopped. */
export async function startWorker(options: WorkerOptions): Promise<RunningWorker> {
  const { databaseUrl, env = process.env, concurrency = 100, shutdownGraceMs = 20_000 } = options;
  if (!Number.isInteger(concurrency) || concurrency < 1)
    throw new SetupError("concurrency must be a whole number, at least 1.");
  const resolveModel = createModelResolver(env);
  const config = await checkConfig(options.config ?? {}, resolveModel);
  const blobs = await openBlobStorage(env);
  await withConnection(databaseUrl, async (db) => {
    await assertOwner(db);
    await assertSchema(db);
    await assertReadCommitted(db);
  });

  const { metricsPort, metricsHost } = options;
  const metrics =
    metricsPort === undefined ? undefined : new (await import("./metrics.js")).Metrics(Object.keys(config.agents));
  const log = options.logger ?? pino({ level: "warn" }, process.stderr);
  const worker = new Worker({
    databaseUrl,
    listenUrl: options.listenUrl ?? (env.YOKE_LISTEN_URL || undefined),
    config,
    resolveModel,
    blobs,
    concurrency,
    onlyTenantId: options.onlyTenantId,
    shutdownGraceMs,
    log,
    extraCapabilities: metrics ? [metrics.capability] : [],
  });
  let server: MetricsServer | undefined;
  const stopped = worker.stopped.finally(() => server?.close());
  const stop = async (): Promise<void> => {
    await Promise.all([worker.stop(), stopped]);
  };
  try {
    // First, so that a worker that cannot have its port takes no turns.
    server = metrics && (await serveMetrics(worker, metrics, metricsHost || "127.0.0.1", metricsPort ?? 0));
    await worker.start();
  } catch (error) {
    await stop();
    if (error instanceof SetupError || !isConnectionFault(error)) throw error;
    throw new SetupError(`The worker lost the database as it started (${messageOf(error)}): start it again.`, {
      cause: error,
    });
  }
  log.info({ workerId: worker.id, concurrency, metricsUrl: server?.url }, "The worker has started.");
  return { id: worker.id, metricsUrl: server?.url, stop, stopped };
}
