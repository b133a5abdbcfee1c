import { execFile } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { serverAccount } from "../../dist/cli/cluster-process.js";
import { withConnection } from "../../dist/db/connections/with-connection.js";
import { startCluster } from "./cluster.js";
import { startProxy } from "./tcp-proxy.js";
import { until } from "./until.js";

const run = promisify(execFile);
const ask = (url, sql, values) =>
  withConnection(url, async (client) => Object.values((await client.query(sql, values)).rows[0])[0]);

/**
 * Starts an asynchronous streaming replica of a cluster from `startCluster`, and gives it as such a cluster. It needs
 * the primary's `settings`. It cannot be restarted before it has been promoted. `beforeStart` gets its data folder.
 */
export async function startReplica(t, primary, { settings = {}, beforeStart } = {}) {
  const line = await startProxy(t, primary.url);
  const replica = await startCluster(t, {
    bin: primary.bin,
    settings: { ...settings, primary_conninfo: line.url, wal_retrieve_retry_interval: "100ms" },
    async fill(dataDir) {
      const copy = ["--dbname", primary.url, "--pgdata", dataDir, "--checkpoint=fast", "--no-sync", "--no-manifest"];
      await run(join(primary.bin, "pg_basebackup"), copy);
      await writeFile(join(dataDir, "standby.signal"), "");
      const account = serverAccount();
      if (account) await run("chown", ["-R", `${account.uid}:${account.gid}`, dataDir]);
      await beforeStart?.(dataDir);
    },
  });

  return {
    ...replica,
    /** Waits until it has all that the primary has committed so far. */
    async catchUp() {
      // A commit flushes the asynchronous ones before it.
      const lsn = await ask(primary.url, "select pg_logical_emit_message(true, 'flush', '')");
      await until(() => ask(replica.url, "select pg_last_wal_replay_lsn() > $1", [lsn]));
    },
    /** Breaks replication, so that what the primary commits from now on is lost in a failover. */
    detach: () => line.refuse(),
    /** Makes it a primary. Lead the clients to it with the `redirect` of their proxy. */
    async promote() {
      line.refuse();
      if (!(await ask(replica.url, "select pg_promote()"))) throw new Error("The replica was not promoted");
    },
  };
}
