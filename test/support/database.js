import { createHash, randomBytes } from "node:crypto";
import pg from "pg";
import { withConnection } from "../../dist/db/connections/with-connection.js";
import { migrate, migrationSql } from "../../dist/db/schema/migrate.js";
import { disposableSettings, startCluster } from "./cluster.js";

let ownServer;

/** A superuser's URL for the server that tests share: YOKE_TEST_DATABASE_URL, or else one for this process. */
export async function serverUrl() {
  if (process.env.YOKE_TEST_DATABASE_URL) return process.env.YOKE_TEST_DATABASE_URL;
  ownServer ??= startCluster(null, { settings: disposableSettings }).then((cluster) => {
    cluster.unref();
    process.once("beforeExit", cluster.stop);
    return cluster.url;
  });
  return ownServer;
}

/** The same URL with some parts replaced, such as `username` or `pathname`. */
export const urlWith = (url, parts) => Object.assign(new URL(url), parts).href;

const uniqueName = () => `yoke_test_${randomBytes(6).toString("hex")}`;
const runOn = (url, sql) => withConnection(url, (client) => client.query(sql));

/** Named after the migrations, so that checkouts with different schemas can share a server. */
async function migratedTemplate(server) {
  const name = `yoke_template_${createHash("sha256").update(migrationSql()).digest("hex").slice(0, 16)}`;
  await withConnection(server, async (admin) => {
    await admin.query("select pg_advisory_lock(hashtext($1))", [name]);
    if ((await admin.query("select from pg_database where datname = $1", [name])).rowCount) return;
    const draft = uniqueName();
    await admin.query(`create database ${draft} template template0`);
    try {
      await migrate({ databaseUrl: urlWith(server, { pathname: draft }) });
      await admin.query(`alter database ${draft} rename to ${name}`);
    } finally {
      await admin.query(`drop database if exists ${draft} with (force)`);
    }
  });
  return name;
}

/**
 * A database of the test's own, on the shared server or on `server`. It is dropped at the teardown of `t`,
 * after the teardowns that the test registers later.
 */
export async function createDatabase(t, { migrated = true, server } = {}) {
  server ??= await serverUrl();
  const name = uniqueName();
  await runOn(server, `create database ${name} template ${migrated ? await migratedTemplate(server) : "template0"}`);

  const url = urlWith(server, { pathname: name });
  // Tests cut connections on purpose. A query on a cut connection still rejects.
  const ignore = () => {};
  const pool = new pg.Pool({ connectionString: url }).on("error", ignore);
  const clients = [];
  t.teardown(async () => {
    await Promise.all(clients.map((client) => client.end()));
    await pool.end();
    await runOn(server, `drop database ${name} with (force)`);
  });

  const query = async (sql, params) => (await pool.query(sql, params)).rows;
  return {
    url,
    name,
    pool,
    query,
    one: async (sql, params) => (await query(sql, params))[0],
    async connect() {
      const client = new pg.Client({ connectionString: url }).on("error", ignore);
      clients.push(client);
      await client.connect();
      return client;
    },
  };
}

/** A login role with no privileges. Create it before the databases that use it, so that it is dropped after them. */
export async function createRole(t) {
  const server = await serverUrl();
  const name = uniqueName();
  const password = randomBytes(12).toString("hex");
  await runOn(server, `create role ${name} login password '${password}'`);
  t.teardown(() => runOn(server, `drop role ${name}`));
  return { name, password, urlFor: (db) => urlWith(db.url, { username: name, password }) };
}
