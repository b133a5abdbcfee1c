// Upgrades a database of 0.1.0 to this checkout's schema beside an app that keeps posting, and asserts that no harm is
// done. live-upgrade.test.js runs it small, and bench/suites/upgrade.js runs it large.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { withConnection } from "../../dist/db/connections/with-connection.js";
import { createClient, migrate, startWorker, textOf } from "../../dist/index.js";
import { waitForTurns } from "../../dist/testing/index.js";
import { spawnYoke } from "../support/cli.js";
import { urlWith } from "../support/database.js";
import { dumpSchema } from "../support/schema-dump.js";
import { until } from "../support/until.js";
import { restoreAndGrow } from "./grow.js";
import { LIVE_TENANT, startApp } from "./live-app.js";

const LONGEST_POST_MS = 2000;
const patiently = { timeoutMs: 600_000 };

const APP_SCHEMA = `
  create view app.spending as select tenant_id, id, status, input_tokens + output_tokens as tokens from yoke.turns;
  create table app.notes (
    tenant_id text, message_id uuid, foreign key (message_id, tenant_id) references yoke.messages
  )`;
const APP_STATEMENTS = {
  note: "insert into app.notes values ($1, $2)",
  read: "select * from app.spending where tenant_id <> $1 order by id desc limit 5",
};

/** Gives a function that sums up each public table and view, over the columns that it has now. */
async function fingerprinter(db) {
  // The upgrade adds to the first of these, and the app to the second.
  const { rows: relations } = await db.query(`
    select format('%I.%I', table_schema, table_name) as name, bool_or(column_name = 'tenant_id') as has_tenants,
      string_agg(quote_ident(column_name), ', ' order by ordinal_position) as columns
    from information_schema.columns
    where table_schema in ('yoke', 'app') and table_name not in ('migrations', 'backlog') group by 1`);
  return async () => {
    const sums = {};
    for (const { name, has_tenants, columns } of relations) {
      const { rows } = await db.query(`
        select count(*), sum(hashtextextended(row(${columns})::text, 0)) from ${name}
        ${has_tenants ? `where tenant_id is distinct from '${LIVE_TENANT}'` : ""}`);
      sums[name] = rows[0];
    }
    return sums;
  };
}

/** Runs `yoke migrate` three times, and kills the first two. Gives the number that were still running when killed. */
async function migrateWithKills(t, db, databaseUrl) {
  const start = () => spawnYoke(t, ["migrate"], { env: { DATABASE_URL: databaseUrl } });
  const progress = async () => (await db.query("table yoke.migration_progress").catch(() => undefined))?.rows[0];
  async function killWhen(condition) {
    const { child, exited } = start();
    await until(async () => child.exitCode !== null || (await condition()), { ...patiently, intervalMs: 5 });
    child.kill("SIGKILL");
    const { code, signal, stderr } = await exited;
    assert.ok(signal || code === 0, stderr);
    return signal ? 1 : 0;
  }

  // An older transaction keeps the first run from passing a wait step, so that it cannot finish before the kill.
  let kills = await withConnection(databaseUrl, async (older) => {
    await older.query("begin");
    return killWhen(progress);
  });
  kills += await killWhen(async () => (await progress())?.cursor);
  const { code, stderr } = await start().exited;
  assert.equal(code, 0, stderr);
  return kills;
}

/** A turn that waited for approval, a timer, and the posts made during the upgrade all get their replies. */
async function assertCarriesOn(db, databaseUrl, liveForums) {
  await db.query("update yoke_private.schedules set next_run_at = now() where tenant_id = 'globex-1'");
  const yoke = createClient({ databaseUrl });
  const worker = await startWorker({ databaseUrl, config: {}, env: {} });
  async function lastText(tenantId, forumId) {
    const { rows } = await db.query(
      `select body from yoke.messages where tenant_id = $1 and not in_monologue
         and conversation_id = coalesce($2, conversation_id) order by seq desc limit 1`,
      [tenantId, forumId],
    );
    return textOf(rows[0].body);
  }
  try {
    const { tools } = yoke.tenant("acme-1");
    const [approval] = await tools.listApprovals();
    await tools.approve(approval.id, { decidedBy: "user-7" });
    await until(async () => /yearly statement/.test(await lastText("globex-1")), patiently);
    await waitForTurns({ databaseUrl, ...patiently });
    assert.match(await lastText("acme-1"), /^The tool answered: refunded/);
    for (const forumId of liveForums) assert.match(await lastText(LIVE_TENANT, forumId), /^You said/);
  } finally {
    await worker.stop();
    await yoke.close();
  }
}

async function check(t, db, role, { databaseUrl, freshUrl, messages }) {
  const grant = `select yoke.access_grant('${role}', 'app');`;
  const appUrl = urlWith(databaseUrl, { username: role, password: role });
  await restoreAndGrow(db, databaseUrl, messages);
  await db.query(`${grant} create schema app authorization ${role}`);
  await withConnection(appUrl, (client) => client.query(APP_SCHEMA));
  const fingerprint = await fingerprinter(db);
  const before = await fingerprint();

  const app = await startApp(appUrl, APP_STATEMENTS);
  const startedAt = performance.now();
  let kills;
  let upgradeMs;
  try {
    kills = await migrateWithKills(t, db, databaseUrl);
    upgradeMs = performance.now() - startedAt;
    await app.keepsGoing().catch(() => assert.fail("the app has stalled"));
  } finally {
    await app.stop();
  }

  const { posts, longestMs, failures, answerable } = await app.stop();
  assert.deepEqual([...new Set(failures)], [], "no call fails");
  assert.ok(longestMs <= LONGEST_POST_MS, `a call took ${longestMs} ms`);
  const stored = await db.query("select count(*)::int from yoke.messages where tenant_id = $1", [LIVE_TENANT]);
  assert.equal(stored.rows[0].count, posts, "each post is stored once");
  assert.deepEqual(await fingerprint(), before, "nothing stored changes");
  const dangling = db.query("insert into app.notes values ('acme', gen_random_uuid())");
  await assert.rejects(dangling, { code: "23503" }, "the app's foreign key holds");

  await migrate({ databaseUrl: freshUrl });
  await withConnection(freshUrl, (fresh) => fresh.query(grant));
  assert.equal(await dumpSchema(databaseUrl), await dumpSchema(freshUrl));

  await assertCarriesOn(db, databaseUrl, answerable);
  return { messages: Number(before["yoke.messages"].count), upgradeMs, kills, posts, longestMs };
}

/** Takes a superuser's URLs for two empty databases. Of `t`, it needs only `teardown`. */
export function checkLiveUpgrade(t, options) {
  return withConnection(options.databaseUrl, async (db) => {
    const role = `yoke_test_${randomBytes(6).toString("hex")}`;
    await db.query(`create role ${role} login password '${role}'`);
    try {
      return await check(t, db, role, options);
    } finally {
      await withConnection(options.freshUrl, (fresh) => fresh.query(`drop owned by ${role}`));
      await db.query(`drop owned by ${role}; drop role ${role}`);
    }
  });
}
