import t from "tap";
import { advanceClock } from "../support/clock.js";
import { startProxy } from "../support/tcp-proxy.js";
import { until } from "../support/until.js";
import { createWorld, text } from "../support/world.js";

const model = async () => ({ ...text("Hello"), usage: { inputTokens: 12, outputTokens: 3 } });

/** The samples of one scrape, by series. */
async function scrape({ metricsUrl }) {
  const lines = (await (await fetch(`${metricsUrl}/metrics`)).text()).split("\n");
  return Object.fromEntries(lines.map((line) => line.split(" ")).map(([series, value]) => [series, Number(value)]));
}

t.test("metrics show the backlog, turns, model latency and tokens, and no name that a tenant chose", async (t) => {
  const world = await createWorld(t);
  const worker = await world.worker({ agents: { agent: { model } } }, { metricsPort: 0 });
  t.match(worker.metricsUrl, /^http:\/\/127\.0\.0\.1:\d+$/);
  await (await world.forum()).ask("hi");
  await (await world.forum({ agents: ["confidential"], config: { model: "demo" } })).ask("hi");
  await (await world.forum({ agents: ["keyless"], config: { model: "openai:m" } })).ask("hi");
  await world.settled();

  const held = await world.forum();
  await world.db.query(`
    create function refuse() returns trigger language plpgsql as 'begin raise exception ''no''; end';
    create trigger refuse before insert on yoke.messages for each row when (new.in_monologue) execute function refuse()`);
  await held.say("hi");
  await until(() => world.db.one("select from yoke.set_aside"));
  await advanceClock(world.db, "1 minute");

  const samples = await scrape(worker);
  t.has(samples, {
    yoke_database_up: 1,
    'yoke_turns{status="done"}': 2,
    'yoke_turns{status="failed"}': 1,
    'yoke_turns{status="queued"}': 0,
    'yoke_backlog_pending{stage="ingestion"}': 1,
    'yoke_backlog_set_aside{stage="ingestion"}': 1,
    'yoke_backlog_age_seconds{stage="egress"}': 0,
    'yoke_model_duration_seconds_count{agent="agent"}': 1,
    'yoke_model_duration_seconds_count{agent="other"}': 1,
    'yoke_model_tokens_total{agent="agent",direction="input"}': 12,
    'yoke_model_tokens_total{agent="agent",direction="output"}': 3,
  });
  t.ok(samples['yoke_backlog_age_seconds{stage="ingestion"}'] >= 60);
  t.notMatch(Object.keys(samples).join(), "confidential");
  t.equal((await fetch(`${worker.metricsUrl}/other`)).status, 404);

  const port = Number(new URL(worker.metricsUrl).port);
  await t.rejects(world.worker({}, { metricsPort: port }), {
    name: "SetupError",
    message: `The metrics port ${port} is in use on 127.0.0.1: choose another.`,
  });
  await t.rejects(world.worker({}, { metricsPort: 70_000 }), { name: "SetupError" });
  await worker.stop();
  await t.rejects(fetch(`${worker.metricsUrl}/healthz`), "stopping closes the port");
});

t.test("health follows the database, and metrics are served without it", async (t) => {
  const world = await createWorld(t);
  const proxy = await startProxy(t, world.db.url);
  const worker = await world.worker({}, { metricsPort: 0, databaseUrl: proxy.url });
  const healthIs = (status) => until(async () => (await fetch(`${worker.metricsUrl}/healthz`)).status === status);
  await healthIs(200);
  proxy.refuse();
  await healthIs(503);
  const samples = await scrape(worker);
  t.equal(samples.yoke_database_up, 0);
  t.notOk('yoke_turns{status="done"}' in samples);
  proxy.mend();
  await healthIs(200);
});

t.test("counting turns reads a bounded sample of a long history, and failures exactly", async (t) => {
  const { db } = await createWorld(t);
  await db.query(`
    insert into yoke_private.ended_turns (id, tenant_id, join_id, status, fence, steps, created_at)
    select id, repeat('t', 250), id, case when n % 1000 = 0 then 'failed' else 'done' end, 1, 1, now()
    from generate_series(1, 80000) n, lateral (select lpad(to_hex(n), 32, '0')::uuid) i (id);
    analyze yoke_private.ended_turns`);
  const client = await db.connect();
  await client.query("begin");
  const { rows } = await client.query("select status, turns::integer from yoke_private.turn_counts() order by status");
  const read = await client.query(
    "select seq_tup_read::integer from pg_stat_xact_user_tables where relname = 'ended_turns'",
  );
  t.same(rows[1], { status: "failed", turns: 80 });
  t.ok(Math.abs(rows[0].turns - 80_000) < 8000, `about 80,000 are done: ${rows[0].turns}`);
  t.ok(read.rows[0].seq_tup_read < 30_000);
});
