import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import { type AddressInfo, isIPv6 } from "node:net";
import { messageOf, SetupError } from "../core/errors.js";
import type { Load } from "../db/workers.js";
import type { Metrics } from "./metrics.js";

export interface Monitored {
  readonly isHealthy: boolean;
  readLoad(): Promise<Load>;
}

export interface MetricsServer {
  url: string;
  close(): void;
}

type Answer = [status: number, body: string, contentType?: string];

/** Serves /healthz, which asks nothing of the database, and /metrics, whose concurrent scrapes share one reading. */
export async function serveMetrics(
  worker: Monitored,
  metrics: Metrics,
  host: string,
  port: number,
): Promise<MetricsServer> {
  let scraping: Promise<string> | undefined;
  async function scrape(): Promise<string> {
    return metrics.render(worker.isHealthy ? await worker.readLoad().catch(() => undefined) : undefined);
  }

  async function answer({ url = "" }: IncomingMessage): Promise<Answer> {
    const [path] = url.split("?");
    if (path === "/healthz") return worker.isHealthy ? [200, "ok\n"] : [503, "The database does not answer.\n"];
    if (path !== "/metrics") return [404, "Try /healthz or /metrics.\n"];
    scraping ??= scrape().finally(() => {
      scraping = undefined;
    });
    return [200, await scraping, metrics.contentType];
  }

  const server = createServer((request, response) => {
    answer(request).then(
      ([status, body, type = "text/plain"]) => response.writeHead(status, { "content-type": type }).end(body),
      () => response.writeHead(500).end(),
    );
  });
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    throw new SetupError(
      (error as NodeJS.ErrnoException).code === "EADDRINUSE"
        ? `The metrics port ${port} is in use on ${host}: choose another.`
        : `Metrics cannot be served on port ${port} of ${host} (${messageOf(error)}): check the metrics host and port.`,
    );
  }
  return {
    url: `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}
