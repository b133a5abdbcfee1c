import { once } from "node:events";
import { createServer, maxHeaderSize, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { getHeapStatistics } from "node:v8";
import { getRequestListener } from "@hono/node-server";
import { pino } from "pino";
import { WatchHub } from "../client/watch-hub.js";
import type { BlobStorage } from "../core/blobs.js";
import type { Bridge } from "../core/bridge.js";
import { messageOf, SetupError } from "../core/errors.js";
import type { Log } from "../core/log.js";
import type { Environment } from "../core/settings.js";
import { mergeActivityPolls } from "../db/activity.js";
import { boundedQuery } from "../db/bounded.js";
import { createPool } from "../db/connections/pool.js";
import { withConnection } from "../db/connections/with-connection.js";
import { mergeAdmissions } from "../db/credentials.js";
import { OpenStreams } from "../db/open-streams.js";
import { assertSchema } from "../db/schema/migrate.js";
import { announcingStorage } from "./announce-storage.js";
import { createApp } from "./app.js";
import { mountBridges } from "./bridges.js";
import { watchConnection } from "./connection.js";
import { Feeds } from "./live/feeds.js";
import type { Services } from "./services.js";
import { poolSize, SharedDatabase } from "./shares/database.js";
import { Intake } from "./shares/intake.js";
import { MemoryBudget } from "./shares/memory.js";
import { Pace } from "./shares/pace.js";
import { checkResultSize } from "./shares/results.js";

export interface ServerOptions {
  databaseUrl: string;
  /** A direct connection for notifications, when the others go through a pooler. Without one, streams poll. */
  listenUrl?: string;
  /** Default: 127.0.0.1. */
  host?: string;
  /** Default: 8787. With 0 the system picks one. */
  port?: number;
  /** The origins whose pages may call the API. Default: none. */
  corsOrigins?: string[];
  /** Those that take requests are served at POST /bridges/NAME. Give the workers the same names. */
  bridges?: Record<string, Bridge>;
  /** How long `stop` waits for the requests under way. Default: 10 seconds. */
  shutdownGraceMs?: number;
  /** How long the server waits for a caller that takes nothing, or stops in mid-body. Default: 30 seconds. */
  stalledReaderMs?: number;
  /** The memory that requests and streams may hold. Default: half of the heap's limit, and at most 1 GiB. */
  memoryBytes?: number;
  /** Where storage settings are read from. Default: `process.env`. */
  env?: Environment;
  logger?: Log;
}

export interface RunningServer {
  url: string;
  /** Ends the streams, lets other requests finish, and closes every connection. */
  stop(): Promise<void>;
}

/** `aliases` holds secrets that this server alone takes, each in place of a key. */
export async function startServer(
  options: ServerOptions,
  blobs: BlobStorage,
  aliases: ReadonlyMap<string, string> = new Map(),
): Promise<RunningServer> {
  const {
    databaseUrl,
    listenUrl,
    host = "127.0.0.1",
    port = 8787,
    corsOrigins = [],
    shutdownGraceMs = 10_000,
    stalledReaderMs = 30_000,
    memoryBytes = Math.min(getHeapStatistics().heap_size_limit / 2, 2 ** 30),
    logger: log = pino(process.stderr),
  } = options;
  if (!databaseUrl) throw new SetupError("startServer needs a databaseUrl.");
  if (!(memoryBytes >= 2 ** 26)) throw new SetupError("A server's memoryBytes must be at least 67108864 (64 MiB).");
  await withConnection(databaseUrl, assertSchema);

  const pool = createPool({
    connectionString: databaseUrl,
    application_name: "yoke serve",
    max: poolSize,
    connectionTimeoutMillis: 10_000,
  });
  const hub = new WatchHub(pool, { connectionString: listenUrl ?? databaseUrl, application_name: "yoke serve" });
  const pace = new Pace();
  const database = new SharedDatabase(pool, hub, pace);
  const memory = new MemoryBudget(memoryBytes);
  // A batch of polls whose drafts are too large is halved.
  const poll = mergeActivityPolls({
    query: async (config) => ({ rows: (await boundedQuery(pool, config, { meter: checkResultSize }))() }),
  });
  const feeds = new Feeds({ database, memory, hub, poll, log });
  const admit = mergeAdmissions(pool);
  const openStreams = new OpenStreams(pool);
  const services: Services = {
    ...{ database, memory, pace, intake: new Intake(), log, feeds, openStreams, stalledReaderMs },
    blobs: announcingStorage(blobs, pool, log),
    admit: (secret, demand) => admit(aliases.get(secret) ?? secret, demand),
  };
  const app = createApp(services, corsOrigins);
  mountBridges(app, options.bridges ?? {}, services);
  // The app that embeds this server keeps its own Request and Response. Unread bodies are watchConnection's.
  const answer = getRequestListener(app.fetch, { overrideGlobalObjects: false, autoCleanupIncoming: false });
  const server = createServer((incoming, outgoing) => {
    if (watchConnection(incoming, outgoing, services)) void answer(incoming, outgoing);
  });
  // A connection that has yet to finish its headers is in nobody's share.
  server.maxConnections = Math.floor(memoryBytes / maxHeaderSize);
  const url = await listen(server, host, port);

  async function stop(): Promise<void> {
    await Promise.all([feeds.close(), close(server, shutdownGraceMs)]);
    await Promise.all([database.drained(), openStreams.removeAll()]);
    await pool.end();
  }
  let stopped: Promise<void> | undefined;
  return { url, stop: () => (stopped ??= stop()) };
}

async function listen(server: Server, host: string, port: number): Promise<string> {
  // Longer than a load balancer keeps an idle connection, or it would now and then use one that is closing.
  server.keepAliveTimeout = 65_000;
  // Node's five minutes would cut off the largest upload on a slow line.
  server.requestTimeout = 3_600_000;
  try {
    await once(server.listen({ host, port, backlog: 4096 }), "listening");
  } catch (cause) {
    throw new SetupError(`Cannot listen on ${host}, port ${port}: ${messageOf(cause)}.`, { cause });
  }
  return `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}

async function close(server: Server, graceMs: number): Promise<void> {
  const sweep = setInterval(() => server.closeIdleConnections(), 20);
  const cutOff = setTimeout(() => server.closeAllConnections(), graceMs);
  await once(server.close(), "close");
  clearInterval(sweep);
  clearTimeout(cutOff);
}
