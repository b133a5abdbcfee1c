import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { pino } from "pino";
import { createClient } from "../client/client.js";
import { WatchHub } from "../client/watch-hub.js";
import type { BlobStorage } from "../core/blobs.js";
import type { Bridge } from "../core/bridge.js";
import { messageOf, SetupError } from "../core/errors.js";
import type { Log } from "../core/log.js";
import type { Environment } from "../core/settings.js";
import { mergeActivityPolls } from "../db/activity.js";
import { createPool } from "../db/connections/pool.js";
import { withConnection } from "../db/connections/with-connection.js";
import { mergeCallerLookups } from "../db/credentials.js";
import { assertSchema } from "../db/schema/migrate.js";
import { announcingStorage } from "./announce-storage.js";
import { createApp } from "./app.js";
import { mountBridges } from "./bridges.js";
import { Feeds } from "./live/feeds.js";
import type { Services } from "./services.js";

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
  /** How long a stream waits for a reader that takes nothing. Default: 30 seconds. */
  stalledReaderMs?: number;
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
    logger: log = pino(process.stderr),
  } = options;
  if (!databaseUrl) throw new SetupError("startServer needs a databaseUrl.");
  await withConnection(databaseUrl, assertSchema);

  const pool = createPool({
    connectionString: databaseUrl,
    application_name: "yoke serve",
    max: 16,
    connectionTimeoutMillis: 10_000,
  });
  const yoke = createClient({ pool, listenUrl });
  const hub = new WatchHub(pool, { connectionString: listenUrl ?? databaseUrl, application_name: "yoke serve" });
  const feeds = new Feeds({ yoke, hub, poll: mergeActivityPolls(pool), log });
  const findCaller = mergeCallerLookups(pool);
  const services: Services = {
    pool,
    yoke,
    blobs: announcingStorage(blobs, pool, log),
    log,
    feeds,
    stalledReaderMs,
    findCaller: (secret) => findCaller(aliases.get(secret) ?? secret),
  };
  const app = createApp(services, corsOrigins);
  mountBridges(app, options.bridges ?? {}, services);
  // The app that embeds this server keeps its own Request and Response.
  const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  const url = await listen(server, host, port);

  async function stop(): Promise<void> {
    await Promise.all([feeds.close(), close(server, shutdownGraceMs)]);
    await yoke.close();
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
