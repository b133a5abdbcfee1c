import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { openCluster } from "../../dist/cli/cluster.js";
import { targetOf } from "../../dist/db/connections/database-url.js";
import { withConnection } from "../../dist/db/connections/with-connection.js";
import { createFolder } from "../support/cli.js";
import { postgresBin } from "../support/programs.js";
import { until } from "../support/until.js";

const bin = postgresBin();
const rows = (url, sql) => withConnection(url, async (client) => (await client.query(sql)).rows);

// Only the owner can enter the parent, and the path is far too long for a socket.
const folder = join(createFolder(t), "it's a long path ".repeat(10), ".yoke");

async function open(t) {
  const cluster = await openCluster({ folder, bin });
  t.teardown(() => cluster.stop());
  return cluster;
}

t.test("data and URL are kept between runs", async (t) => {
  const first = await open(t);
  await rows(first.url, "create table kept as select upper('é') as letter");
  await first.stop();
  const second = await open(t);
  t.equal(second.url, first.url);
  const psql = spawnSync(join(bin, "psql"), ["-XAtc", "table kept", second.url], { encoding: "utf8" });
  t.equal(psql.stdout, "É\n");
});

t.test("it opens no port, and its socket and files are private", async (t) => {
  const { url } = await open(t);
  t.same(await rows(url, "show listen_addresses"), [{ listen_addresses: "" }]);
  for (const path of [targetOf(url).host, folder]) t.equal(statSync(path).mode & 0o777, 0o700);
});

t.test("a second start is refused, and leaves the first running", async (t) => {
  const { url } = await open(t);
  await t.rejects(openCluster({ folder, bin }), { name: "SetupError", message: /already in use/ });
  t.same(await rows(url, "select 1 as one"), [{ one: 1 }]);
});

t.test("the server stops when its owner is killed", async (t) => {
  const script = `import { openCluster } from "${import.meta.resolve("../../dist/cli/cluster.js")}";
    console.log((await openCluster(${JSON.stringify({ folder, bin })})).url);`;
  const owner = spawn(process.execPath, ["--input-type=module", "-e", script]);
  await once(owner.stdout, "data");
  const pidFile = join(folder, "data/postmaster.pid");
  t.ok(existsSync(pidFile));
  owner.kill("SIGKILL");
  await until(() => !existsSync(pidFile));
  await t.resolves(open(t));
});

t.test("a server that cannot start gives PostgreSQL's reason", async (t) => {
  await t.rejects(openCluster({ folder, bin, settings: { max_connections: "many" } }), {
    message: /did not start \(invalid value for parameter "max_connections".*postgres\.log/,
  });
});

t.test("binaries of another version than the data are refused by name", async (t) => {
  const versionFile = join(folder, "data/PG_VERSION");
  const version = readFileSync(versionFile);
  t.teardown(() => writeFileSync(versionFile, version));
  writeFileSync(versionFile, "99\n");
  await t.rejects(openCluster({ folder, bin }), { message: /PostgreSQL 99, which made this database.*YOKE_PG_BIN/ });
  await t.rejects(openCluster({ folder }), { message: /PostgreSQL 99.*not found: run `/ });
});
