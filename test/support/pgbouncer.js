import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync } from "node:fs";
import { serverAccount } from "../../dist/cli/cluster-process.js";
import { targetOf } from "../../dist/db/connections/database-url.js";
import { withConnection } from "../../dist/db/connections/with-connection.js";
import { createFolder } from "./cli.js";
import { freePort } from "./cluster.js";
import { urlWith } from "./database.js";
import { program } from "./programs.js";
import { until } from "./until.js";

/** Puts PgBouncer, in transaction mode, in front of a database, and returns the URL that goes through it. */
export async function startPgBouncer(t, databaseUrl, { poolSize = 5 } = {}) {
  const { host, port, user } = targetOf(databaseUrl);
  const listenPort = await freePort();
  const folder = createFolder(t, {
    "users.txt": `"${user}" "${new URL(databaseUrl).password}"\n`,
    "pgbouncer.ini": `[databases]
* = host=${host} port=${port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${listenPort}
unix_socket_dir =
auth_type = trust
auth_file = users.txt
pool_mode = transaction
default_pool_size = ${poolSize}
`,
  });
  chmodSync(folder, 0o755);

  // Like PostgreSQL, it refuses to run as root.
  const child = spawn(program("pgbouncer").path, ["pgbouncer.ini"], {
    ...serverAccount(),
    cwd: folder,
    stdio: "ignore",
  });
  const exited = once(child, "exit");
  t.teardown(async () => {
    child.kill("SIGKILL");
    await exited;
  });

  const url = urlWith(databaseUrl, { hostname: "127.0.0.1", port: listenPort });
  await until(() => withConnection(url, (client) => client.query("select")).catch(() => false));
  return url;
}
