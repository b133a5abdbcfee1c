// Upgrades by made-up migrations, which follow the real ones.
import { spawn } from "node:child_process";
import { once } from "node:events";
import pg from "pg";
import t from "tap";
import { assertSchema, migrate, migrationSql } from "../../dist/db/schema/migrate.js";
import { yokeMigrations } from "../../dist/db/schema/migration-files.js";
import { schemaCheckSql } from "../../dist/db/schema/migration-script.js";
import { startApp } from "../releases/live-app.js";
import { createDatabase, createRole } from "../support/database.js";
import { startPgBouncer } from "../support/pgbouncer.js";
import { program } from "../support/programs.js";
import { dumpSchema } from "../support/schema-dump.js";
import { until } from "../support/until.js";

const GATE = 7;
const migration = (name, sql) => ({ name, hash: name, sql });

// `gate` holds whoever reads row 250 for as long as the test has the advisory lock.
const earlier = [
  ...yokeMigrations(),
  migration(
    "999998-earlier",
    `create table yoke_private.old (id int primary key, amount int, spare text);
     create type yoke_private.old_pair as (a int, b int);
     create function yoke.old_answer() returns int language sql return 41;
     create function yoke_private.gate(id int) returns int language plpgsql immutable as $$
     begin
       if id = 250 then perform pg_advisory_xact_lock_shared(${GATE}); end if;
       return id;
     end $$;`,
  ),
];
const withNext = (sql) => [...earlier, migration("999999-next", sql)];

const expand = `-- yoke-step: change Expand
create table if not exists yoke.ledger (id int not null, amount int);
create or replace function yoke.answer() returns int language sql return 42;
call yoke_private.allow('app', 'yoke.answer', 'yoke.ledger');`;
const backfill = (id) => `-- yoke-step: backfill Copy
with batch as (
  select * from yoke_private.old where id > coalesce(nullif(current_setting('yoke.cursor', true), '')::int, 0)
  order by id limit 100
), copied as (insert into yoke.ledger select ${id}, amount from batch)
select max(id) from batch;`;
const index = (id) => `-- yoke-step: index\ncreate index if not exists ledger_id on yoke.ledger (${id});`;
const contract = `-- yoke-step: change Contract
alter table yoke_private.old drop column if exists spare, alter column amount type bigint;
drop function if exists yoke.old_answer;
drop type if exists yoke_private.old_pair;`;
const gated = "yoke_private.gate(id)";
const nextSql = ({ copy = "id", key = "id" } = {}) =>
  [expand, "-- yoke-step: wait", backfill(copy), index(key), contract].join("\n");
const next = withNext(nextSql());

async function oldDatabase(t) {
  const db = await createDatabase(t);
  await db.query(migrationSql(earlier));
  await db.query("insert into yoke_private.old select n, n, 'x' from generate_series(1, 500) n");
  return db;
}

/** Starts an upgrade. `says` waits for a line of its progress. */
function start(databaseUrl, migrations) {
  const lines = [];
  const done = migrate({ databaseUrl, onProgress: (line) => lines.push(line) }, migrations);
  return { done, says: (pattern) => Promise.race([done, until(() => lines.find((line) => pattern.test(line)))]) };
}

/** Starts an upgrade in a process of its own, and gives the function that kills it. */
function startProcess(t, databaseUrl, migrations) {
  const script = `import { json } from "node:stream/consumers";
    import { migrate } from "${new URL("../../dist/index.js", import.meta.url)}";
    await migrate(...(await json(process.stdin)));`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", script], { stdio: ["pipe", "ignore", 2] });
  child.stdin.end(JSON.stringify([{ databaseUrl }, migrations]));
  const exited = once(child, "exit");
  const kill = () => child.kill("SIGKILL") && exited;
  t.teardown(kill);
  return kill;
}

async function begin(db, sql = "") {
  const client = await db.connect();
  await client.query(`begin; ${sql}`);
  return { client, pid: client.processID, end: () => client.query("commit") };
}

async function closeGate(db) {
  const client = await db.connect();
  await client.query(`select pg_advisory_lock(${GATE})`);
  return () => client.query(`select pg_advisory_unlock(${GATE})`);
}

const progress = (db) => db.one("table yoke.migration_progress").catch(() => undefined);
const waiting = (db, condition) =>
  db.one(`select pid from pg_locks join pg_stat_activity using (pid)
    where datname = current_database() and not granted and ${condition}`);
const atGate = (db) => until(() => waiting(db, `locktype = 'advisory' and objid = ${GATE}`));

async function isFinished(t, db, migrations) {
  await db.query(schemaCheckSql(migrations));
  t.same(await db.one("select count(*)::int, count(distinct id)::int as ids from yoke.ledger"), {
    count: 500,
    ids: 500,
  });
  t.same(await db.query("select from pg_index where not indisvalid"), []);
  const fresh = await createDatabase(t, { migrated: false });
  await migrate({ databaseUrl: fresh.url }, migrations);
  t.equal(await dumpSchema(db.url), await dumpSchema(fresh.url));
  return fresh;
}

t.test("an upgrade in steps builds what an install builds in one transaction", async (t) => {
  const db = await oldDatabase(t);
  await migrate({ databaseUrl: db.url }, next);
  const fresh = await isFinished(t, db, next);
  t.same(await fresh.one("select count(distinct xmin::text)::int from (select xmin from yoke.migrations) m"), {
    count: 1,
  });
});

t.test("the script upgrades in one statement, and the file runs as it is", async (t) => {
  const [scripted, plain] = [await oldDatabase(t), await oldDatabase(t)];
  await scripted.query(migrationSql(next));
  await isFinished(t, scripted, next);
  await plain.query(`${nextSql()} select yoke_private.access_sync()`);
  t.equal(await dumpSchema(plain.url), await dumpSchema(scripted.url));
});

t.test("half-way, neither release starts, levels hold, and only older transactions are waited for", async (t) => {
  const [owner, app, member] = [await createRole(t), await createRole(t), await createRole(t)];
  const db = await createDatabase(t, { migrated: false });
  await db.query(`grant create on database ${db.name} to ${owner.name}`);
  await migrate({ databaseUrl: owner.urlFor(db) }, earlier);
  await db.query(`set role ${owner.name}; select yoke.access_grant('${app.name}', 'app');
    select yoke.access_grant('${member.name}', 'member'); reset role`);
  const asApp = new pg.Pool({ connectionString: app.urlFor(db) });
  t.teardown(() => asApp.end());

  const older = await begin(db);
  const upgrade = start(owner.urlFor(db), next);
  t.match(await upgrade.says(/step 2 of 5/), `waiting for an open transaction to end: process ${older.pid} (role `);
  await t.rejects(assertSchema(asApp), /newer Yoke schema/);
  await t.rejects(asApp.query(schemaCheckSql(next)), /has not finished.*`yoke migrate`/);
  t.same((await asApp.query("select yoke.answer(), count(*)::int from yoke.ledger")).rows, [{ answer: 42, count: 0 }]);
  const mayCall = "select has_function_privilege(unnest($1::text[]), 'yoke.answer()', 'execute') as may";
  t.same(await db.query(mayCall, [["public", member.name]]), [{ may: false }, { may: false }]);

  await begin(db);
  await older.end();
  await upgrade.done;
  await t.resolves(asApp.query(schemaCheckSql(next)));
});

const finishers = {
  "another run": (db, migrations) => migrate({ databaseUrl: db.url }, migrations),
  "the script": (db, migrations) => db.query(migrationSql(migrations)),
};
for (const [finisher, finish] of Object.entries(finishers)) {
  t.test(`${finisher} carries on from the cursor of a backfill that was killed`, async (t) => {
    const [db, migrations] = [await oldDatabase(t), withNext(nextSql({ copy: gated }))];
    const open = await closeGate(db);
    const kill = startProcess(t, db.url, migrations);
    await until(async () => (await progress(db))?.cursor === "200");
    await kill();
    await open();
    await finish(db, migrations);
    await isFinished(t, db, migrations);
  });

  t.test(`${finisher} rebuilds the invalid index that an interrupted build left`, async (t) => {
    const [db, migrations] = [await oldDatabase(t), withNext(nextSql({ key: gated }))];
    const open = await closeGate(db);
    const kill = startProcess(t, db.url, migrations);
    const { pid } = await atGate(db);
    await kill();
    await db.query("select pg_terminate_backend($1, 10000)", [pid]);
    await open();
    t.equal((await db.query("select from pg_index where not indisvalid")).length, 1);
    await finish(db, migrations);
    await isFinished(t, db, migrations);
  });
}

t.test("a build that outlives its killed process is waited for, and kept", async (t) => {
  const [db, migrations] = [await oldDatabase(t), withNext(nextSql({ key: gated }))];
  const open = await closeGate(db);
  const kill = startProcess(t, db.url, migrations);
  await atGate(db);
  await kill();
  const built = () => db.one("select 'yoke.ledger_id'::regclass::oid");
  const first = await built();
  const upgrade = start(db.url, migrations);
  t.match(await upgrade.says(/step 4 of 5/), "building yoke.ledger_id");
  await open();
  await upgrade.done;
  t.same(await built(), first);
  await isFinished(t, db, migrations);
});

t.test("several runs at once all return when it is done, whatever the role's defaults", async (t) => {
  const [db, migrations] = [await oldDatabase(t), withNext(nextSql({ key: gated }))];
  const open = await closeGate(db);
  const defaults = { default_transaction_isolation: "serializable", statement_timeout: 300, lock_timeout: 1 };
  const options = Object.entries(defaults).map(([name, value]) => `-c ${name}=${value}`);
  const url = `${db.url}?options=${encodeURIComponent(options.join(" "))}`;
  const runs = Array.from({ length: 4 }, () => start(url, migrations));
  await Promise.all(runs.map((run) => run.says(/building/)));
  await open();
  await Promise.all(runs.map((run) => run.done.then(() => db.query(schemaCheckSql(migrations)))));
  await isFinished(t, db, migrations);
});

for (const poolSize of [1, 3]) {
  const { skip } = program("pgbouncer");
  t.test(`runs through PgBouncer with a pool of ${poolSize} leave no lock or setting`, { skip }, async (t) => {
    const db = await oldDatabase(t);
    const databaseUrl = await startPgBouncer(t, db.url, { poolSize });
    await Promise.all(Array.from({ length: 3 }, () => migrate({ databaseUrl }, next)));
    await isFinished(t, db, next);
    const pooled = new pg.Pool({ connectionString: databaseUrl });
    t.teardown(() => pooled.end());
    const { rows } = await pooled.query(`select name from pg_settings where source = 'session' and name ~ 'timeout'
      union all select mode from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()`);
    t.same(rows, []);
  });
}

const needsPooler = { skip: program("pgbouncer").skip };
t.test("behind a pooler, a build that outlasts statement_timeout says how to carry on", needsPooler, async (t) => {
  const [db, migrations] = [await oldDatabase(t), withNext(nextSql({ key: gated }))];
  const open = await closeGate(db);
  await db.query(`alter database ${db.name} set statement_timeout = '1 s'`);
  const databaseUrl = await startPgBouncer(t, db.url);
  await t.rejects(migrate({ databaseUrl }, migrations), { name: "SetupError", message: /not through a pooler/ });
  await open();
  await migrate({ databaseUrl: db.url }, migrations);
  await t.resolves(db.query(schemaCheckSql(migrations)));
});

const tables = ["actors", "conversations", "participants", "messages", "stream"].map((name) => `yoke.${name}`);
const alter = (names) => names.map((name) => `alter table ${name} alter column tenant_id set default '';`).join("\n");

t.test("an open transaction is named, and nothing queues behind the upgrade meanwhile", async (t) => {
  const db = await oldDatabase(t);
  const open = await begin(db, "select from yoke.messages");
  const upgrade = start(db.url, withNext(alter(tables)));
  t.match(await upgrade.says(/step 1 of 1/), `process ${open.pid} `);
  await db.query(`begin; lock ${tables} in row exclusive mode nowait; commit`);
  await t.resolves(db.query(schemaCheckSql(earlier)), "nothing has changed");
  await open.end();
  await upgrade.done;
});

t.test("a step that needs many locks gets them under steady posting, and no post fails or waits long", async (t) => {
  const db = await oldDatabase(t);
  const app = await startApp(db.url);
  t.teardown(() => app.stop());
  const { view } = await db.one("select pg_get_viewdef('yoke.turns') as view");
  const queues = ["outbox", "live_turns", "ended_turns", "tool_calls", "joins"].map((name) => `yoke_private.${name}`);
  const sql = `${alter([...queues, ...tables.toReversed()])} create or replace view yoke.turns as ${view}`;
  await migrate({ databaseUrl: db.url }, withNext(`${sql}\n${nextSql()}`));
  const { failures, longestMs } = await app.stop();
  t.same(failures, []);
  t.ok(longestMs < 2000, `the longest call took ${longestMs} ms`);
});

t.test("in a deadlock, it is the upgrade that gives way", async (t) => {
  const db = await oldDatabase(t);
  const first = await begin(db, "select from yoke.actors, yoke.messages");
  const upgrade = start(db.url, withNext(alter(["yoke.actors", "yoke.messages"])));
  await upgrade.says(/waiting/);
  // These began later, so the upgrade queues behind them. Each then asks for the table that the other holds.
  const holders = [await begin(db, "select from yoke.actors"), await begin(db, "select from yoke.messages")];
  await first.end();
  const { pid } = await until(() => waiting(db, "mode = 'AccessExclusiveLock'"), { intervalMs: 1 });
  const { blockers } = await db.one("select pg_blocking_pids($1) as blockers", [pid]);
  const [front, back] = blockers.includes(holders[0].pid) ? holders : holders.toReversed();
  const crossing = back.client.query("select from yoke.actors, yoke.messages");
  await front.end();
  await t.resolves(crossing);
  await back.end();
  await upgrade.done;
});

const obstacles = [
  ["create view mine as select spare from yoke_private.old", /view public.mine depends on .*yoke_private.old.spare/],
  ["create view mine as select amount from yoke_private.old", /view public.mine depends on .*yoke_private.old.amount/],
  ["create index mine on yoke_private.old (spare)", /index yoke_private.mine depends on/],
  ["create function mine() returns int return yoke.old_answer()", /function public.mine\(\) depends on .*old_answer/],
  ["create table mine (pairs yoke_private.old_pair[])", /column public.mine.pairs depends on type/],
  ["create table yoke.ledger (id int, amount int)", /your table yoke.ledger has a name that Yoke now needs\. Drop/],
  ["create type yoke.ledger as enum ()", /type yoke.ledger has a name/],
  ["create function yoke.answer(int) returns int return 1", /function yoke.answer\(integer\) has a name/],
  ["create index ledger_id on yoke.actors (key)", /index yoke.ledger_id has a name/],
];
for (const [sql, message] of obstacles) {
  t.test(`it stops before any change, and with no lock, after: ${sql}`, async (t) => {
    const db = await oldDatabase(t);
    await db.query(sql);
    const before = await dumpSchema(db.url);
    const open = await begin(db, `lock yoke_private.old, ${tables} in row exclusive mode`);
    await t.rejects(migrate({ databaseUrl: db.url }, next), { name: "SetupError", message });
    await open.end();
    t.equal(await dumpSchema(db.url), before);
    await db.query(schemaCheckSql(earlier));
  });
}

t.test("the app's objects that are not in the way stay", async (t) => {
  const db = await oldDatabase(t);
  await db.query(`create view mine as select id from yoke_private.old;
    create table yoke.notes (id int references yoke_private.old)`);
  await migrate({ databaseUrl: db.url }, next);
  t.same(await db.one("select count(*)::int from mine"), { count: 500 });
  await t.rejects(db.query("insert into yoke.notes values (0)"), { code: "23503" });
});

t.test("a faulty step is refused before any change", async (t) => {
  const db = await oldDatabase(t);
  for (const [sql, message] of [
    ["-- yoke-step: pause", /names no kind of step/],
    ["-- yoke-step: wait\nselect;", /takes no SQL/],
    [`${index("id")} select;`, /takes one statement/],
    ["-- yoke-step: backfill\nselect 1;", /did not move its cursor/],
    ["-- yoke-step: change\nselect 1 / 0;", /division by zero/],
  ]) {
    await t.rejects(migrate({ databaseUrl: db.url }, withNext(`${expand}\n${sql}`)), message);
  }
  await t.resolves(db.query(schemaCheckSql(earlier)));
});
