import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openCluster } from "../../dist/cli/cluster.js";
import { postgresBin } from "./programs.js";

/** For a server whose data need not survive a power cut. */
export const disposableSettings = { fsync: false, full_page_writes: false, max_connections: 300 };

/** A loopback port for a program that cannot be asked to pick its own. */
export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/**
 * Starts a PostgreSQL server on a loopback port, trusting every role. It is stopped and deleted at the
 * teardown of `t`; with a null `t`, call `stop()`. `restart` keeps the port and data, and awaits `whileDown` between.
 * `fill(dataDir)` supplies the data in place of initdb.
 */
export async function startCluster(t, { bin = postgresBin(), settings = {}, fill } = {}) {
  const folder = await mkdtemp(join(tmpdir(), "yoke-cluster-"));
  await fill?.(join(folder, "data"));
  const port = await freePort();
  const open = () => openCluster({ folder, bin, settings: { listen_addresses: "127.0.0.1", port, ...settings } });
  let server = await open();

  async function stop() {
    await server.stop("immediate");
    await rm(folder, { recursive: true, force: true });
  }
  t?.teardown(stop);

  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    port,
    bin,
    dataDir: join(folder, "data"),
    stop,
    unref: () => server.unref(),
    async restart({ mode = "fast", whileDown } = {}) {
      await server.stop(mode);
      await whileDown?.();
      server = await open();
    },
  };
}
