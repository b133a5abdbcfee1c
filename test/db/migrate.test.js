import { execFile } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { join } from "node:path";
import { promisify } from "node:util";
import { calculateHash } from "graphile-migrate/dist/hash.js";
import { Logger, run as runGraphileWorker, runMigrations } from "graphile-worker";
import pg from "pg";
import t from "tap";
import { assertSchema, migrate, migrationSql } from "../../dist/db/schema/migrate.js";
import { yokeMigrations } from "../../dist/db/schema/migration-files.js";
import { checkout, createFolder, runYoke } from "../support/cli.js";
import { createDatabase, createRole, urlWith } from "../support/database.js";
import { startPgBouncer } from "../support/pgbouncer.js";
import { postgresBin, program } from "../support/programs.js";
import { dumpSchema } from "../support/schema-dump.js";
import { until } from "../support/until.js";

const run = promisify(execFile);
const logger = new Logger(() => () => {});
const emptyDatabase = (t) => createDatabase(t, { migrated: false });
const history = (db) => db.query("select * from yoke.migrations order by name");
const schemas = (db) => db.query("select nspname from pg_namespace where nspname like 'yoke%'");
const setupError = (message) => ({ name: "SetupError", message });
const withNext = (sql) => migrationSql([...yokeMigrations(), { name: "999999-next", hash: "next", sql }]);

t.test("an install records each migration, and a second run applies nothing", async (t) => {
  const db = await emptyDatabase(t);
  await t.rejects(assertSchema(db.pool), setupError(/not installed.*`yoke migrate`/));
  await migrate({ databaseUrl: db.url });
  const installed = await history(db);
  t.same(
    installed.map(({ name, hash }) => [name, hash]),
    yokeMigrations().map(({ name, hash }) => [name, hash]),
  );
  await migrate({ databaseUrl: db.url });
  t.same(await history(db), installed);
  await t.resolves(assertSchema(db.pool));
});

t.test("concurrent installs all succeed, even where transactions default to serializable", async (t) => {
  const db = await emptyDatabase(t);
  await db.query(`alter database ${db.name} set default_transaction_isolation = serializable`);
  await Promise.all(Array.from({ length: 5 }, () => migrate({ databaseUrl: db.url })));
  t.equal((await history(db)).length, yokeMigrations().length);
});

t.test("an install that fails part-way leaves nothing behind", async (t) => {
  const db = await emptyDatabase(t);
  await t.rejects(db.query(withNext("select 1 / 0;")), { code: "22012" });
  t.same(await schemas(db), []);
});

t.test("after an upgrade, the release before it refuses the schema", async (t) => {
  const db = await createDatabase(t);
  await db.query(withNext("create table yoke_private.added ();"));
  t.same(await db.query("select from yoke_private.added"), []);
  const newer = setupError(/newer Yoke schema \(migration 999999-next\).*upgrade/);
  await t.rejects(migrate({ databaseUrl: db.url }), newer);
  await t.rejects(assertSchema(db.pool), newer);
});

t.test("a changed or missing migration is refused", async (t) => {
  const db = await createDatabase(t);
  await db.query("update yoke.migrations set hash = 'other'");
  const changed = setupError(/000001-baseline has changed/);
  await t.rejects(migrate({ databaseUrl: db.url }), changed);
  await t.rejects(assertSchema(db.pool), changed);

  await db.query("delete from yoke.migrations");
  await t.rejects(assertSchema(db.pool), setupError(/older Yoke schema.*`yoke migrate`/));
});

t.test("the app's open transaction delays no current database, and an upgrade gives way to it", async (t) => {
  const db = await createDatabase(t);
  const app = await db.connect();
  await app.query(`begin;
    select yoke.conversation_post_message('acme', id, null, '{"parts": [{"type": "text", "text": "hi"}]}')
    from yoke.conversation_create('acme')`);
  await t.resolves(migrate({ databaseUrl: db.url }));
  await t.rejects(db.query(withNext("alter table yoke.messages add column added int;")), { code: "55P03" });
});

t.test("a database that is not UTF8 is refused", async (t) => {
  const db = await emptyDatabase(t);
  const name = `${db.name}_latin1`;
  await db.query(`create database ${name} template template0 encoding latin1 locale 'C'`);
  t.teardown(() => db.query(`drop database ${name} with (force)`));
  await t.rejects(migrate({ databaseUrl: urlWith(db.url, { pathname: name }) }), setupError(/UTF8.*is LATIN1/));
});

t.test("a role needs only CREATE on the database", async (t) => {
  const role = await createRole(t);
  const db = await emptyDatabase(t);
  await t.rejects(migrate({ databaseUrl: role.urlFor(db) }), setupError(/permission denied.*CREATE on the database/));

  await db.query(`grant create on database ${db.name} to ${role.name}`);
  await migrate({ databaseUrl: role.urlFor(db) });
  t.same(await db.query("select distinct nspowner::regrole as owner from pg_namespace where nspname like 'yoke%'"), [
    { owner: role.name },
  ]);
});

t.test("installs through PgBouncer leave no lock or setting behind", { skip: program("pgbouncer").skip }, async (t) => {
  const db = await emptyDatabase(t);
  const databaseUrl = await startPgBouncer(t, db.url, { poolSize: 1 });
  const pooled = new pg.Pool({ connectionString: databaseUrl });
  t.teardown(() => pooled.end());
  const sessionState = async () =>
    (
      await pooled.query(`select name, setting from pg_settings where source = 'session' union all
        select locktype, mode from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()`)
    ).rows;

  const before = await sessionState();
  await Promise.all([migrate({ databaseUrl }), migrate({ databaseUrl })]);
  await assertSchema(pooled);
  t.same(await sessionState(), before);
});

t.test("the script from `yoke migrate --sql` builds the same schema in psql", async (t) => {
  const [db, reference] = [await emptyDatabase(t), await createDatabase(t)];
  const { stdout } = await runYoke(t, ["migrate", "--sql"]);
  const file = join(createFolder(t, { "yoke.sql": stdout }), "yoke.sql");
  await run(join(postgresBin(), "psql"), ["-X", "-v", "ON_ERROR_STOP=1", "-f", file, db.url]);
  await assertSchema(db.pool);
  t.equal(await dumpSchema(db.url), await dumpSchema(reference.url));
});

t.test("Graphile Worker's own runner would have built the same queue", async (t) => {
  const [ours, theirs] = [await createDatabase(t), await emptyDatabase(t)];
  await runMigrations({ connectionString: theirs.url, schema: "yoke_worker", logger });
  const applied = "select id, breaking from yoke_worker.migrations order by id";
  t.same(await ours.query(applied), await theirs.query(applied));
});

t.test("the app's running Graphile workers carry on through an install", async (t) => {
  const db = await emptyDatabase(t);
  const events = new EventEmitter();
  const listening = once(events, "pool:listen:success");
  const ran = [];
  const taskList = { app_task: (payload) => ran.push(payload) };
  // A pool of the runner's own would still be closing, with no handler for errors, when the database is dropped.
  const runner = await runGraphileWorker({ pgPool: db.pool, taskList, events, logger, noHandleSignals: true });
  t.teardown(() => runner.stop());
  await listening;

  const listener = await db.connect();
  const heard = [];
  listener.on("notification", ({ payload }) => heard.push(payload));
  await listener.query('listen "worker:migrate"');

  await migrate({ databaseUrl: db.url });
  await runner.addJob("app_task", { after: "install" });
  await until(() => ran.length);
  t.same(ran, [{ after: "install" }]);
  await listener.query("select");
  t.same(heard, []);
});

t.test("the app's own graphile-migrate history is untouched, and carries on", async (t) => {
  const db = await emptyDatabase(t);
  const files = { ".gmrc": JSON.stringify({ connectionString: db.url }) };
  let previous = null;
  async function migrateApp(file, sql) {
    const hash = calculateHash(sql, previous);
    files[`migrations/committed/${file}`] = `--! Previous: ${previous ?? "-"}\n--! Hash: ${hash}\n\n${sql}\n`;
    previous = hash;
    await run(join(checkout, "node_modules/.bin/graphile-migrate"), ["migrate"], { cwd: createFolder(t, files) });
  }
  const appHistory = () => db.query("select * from graphile_migrate.migrations");

  await migrateApp("000001.sql", "create table orders ();");
  const before = await appHistory();
  await migrate({ databaseUrl: db.url });
  t.same(await appHistory(), before);

  await migrateApp("000002.sql", "create table invoices ();");
  t.same(await db.query("select from invoices"), []);
  await t.resolves(assertSchema(db.pool));
});
