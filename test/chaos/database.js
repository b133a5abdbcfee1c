import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { withConnection } from "../../dist/db/connections/with-connection.js";
import { startCluster } from "../support/cluster.js";
import { startReplica } from "../support/replica.js";
import { startProxy } from "../support/tcp-proxy.js";
import { until } from "../support/until.js";
import { moveToOwnDisk } from "./disk.js";
import { findLosses } from "./losses.js";

const settings = { max_connections: 200, wal_keep_size: "1GB" };
const endSessions = `select pg_terminate_backend(pid) from pg_stat_activity
  where backend_type = 'client backend' and pid <> pg_backend_pid()`;

/** The run's primary server, whichever that is by now, and the networks that lead to it. */
export class Database {
  #primary;
  #disk;
  #proxies = [];

  constructor(scope, { hasOwnDisk, evidence }) {
    Object.assign(this, { scope, hasOwnDisk, evidence });
  }

  get url() {
    return this.#primary.url;
  }

  async start() {
    this.#primary = await startCluster(this.scope, { settings });
    await this.#primary.restart({ whileDown: async () => (this.#disk = await this.#mount(this.#primary.dataDir)) });
    this.scope.teardown(() => this.#removeDisk());
  }

  #mount = (dataDir) => (this.hasOwnDisk ? moveToOwnDisk(dataDir) : undefined);

  /** A network that follows a failover. */
  async openNetwork() {
    const proxy = await startProxy(this.scope, this.url);
    this.#proxies.push(proxy);
    return proxy;
  }

  crash(whileDown) {
    return this.#primary.restart({ mode: "immediate", whileDown });
  }

  /** Awaits `whileFull` from when the server has first been refused a write. */
  async fillDisk(whileFull) {
    const log = join(this.#primary.dataDir, "../postgres.log");
    const refusals = async () => (await readFile(log, "utf8")).split("No space left on device").length;
    const before = await refusals();
    await this.#disk.fill();
    await until(async () => (await refusals()) > before, { timeoutMs: 120_000, intervalMs: 200 });
    await whileFull();
    await this.#disk.makeRoom();
  }

  /** Promotes a new replica, which gets nothing of what is committed during `whileBehind`. */
  async failOver(whileBehind) {
    const [old, oldDisk] = [this.#primary, this.#disk];
    let disk;
    const beforeStart = async (dataDir) => (disk = await this.#mount(dataDir));
    const replica = await startReplica(this.scope, old, { settings, beforeStart });
    this.scope.teardown(() => this.#disk === disk && this.#removeDisk());
    await replica.catchUp();
    replica.detach();
    await whileBehind();

    // The old primary is cut off and not crashed, so that it can show every commit that it has acknowledged.
    const nowhere = await startProxy(this.scope, old.url);
    nowhere.refuse();
    for (const proxy of this.#proxies) {
      proxy.redirect(nowhere.url);
      proxy.reset();
    }
    await replica.promote();
    await withConnection(old.url, (client) => until(async () => (await client.query(endSessions)).rowCount === 0));
    for (const [table, rows] of Object.entries(await findLosses(old.url, replica.url))) {
      this.evidence[table].push(...rows);
    }
    await oldDisk?.remove();
    await old.stop();
    [this.#primary, this.#disk] = [replica, disk];
    for (const proxy of this.#proxies) proxy.redirect(replica.url);
  }

  async #removeDisk() {
    await this.#disk?.remove();
    this.#disk = undefined;
  }
}
