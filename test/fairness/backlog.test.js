import t from "tap";
import { outboxStage } from "../../dist/actors/outbox-stage.js";
import { until } from "../support/until.js";
import { createWorld, latch, text } from "../support/world.js";

/** The pages of the outbox's indexes that a statement reads. */
async function pagesRead(db, sql, values) {
  const count = `select sum(pg_stat_get_xact_blocks_fetched(indexrelid))::int as pages
    from pg_index where indrelid = 'yoke_private.outbox'::regclass`;
  await db.query("begin");
  const [before] = (await db.query(count)).rows;
  await db.query(sql, values);
  const [after] = (await db.query(count)).rows;
  await db.query("rollback");
  return after.pages - before.pages;
}

t.test("one tenant's backlog is not read through, though the outbox was last seen empty", async (t) => {
  const world = await createWorld(t);
  const [hog, other] = [await world.forum({ tenantId: "hog" }), await world.forum()];
  await hog.say("again and again");
  const posted = await other.say("hello");
  const db = await world.db.connect();
  await db.query(`alter table yoke_private.outbox set (autovacuum_enabled = off);
    create temporary table queued as select * from yoke_private.outbox;
    delete from yoke_private.outbox`);
  await db.query("vacuum analyze yoke_private.outbox");
  const drain = "select yoke_private.outbox_drain('ingestion', 200, '{}', false, null, p_only_tenant => 'acme')";
  const progress = ["select yoke.conversation_reply_progress('acme', $1, $2)", [other.id, posted.id]];
  const enqueue = `insert into yoke_private.outbox (stage, tenant_id, join_id, message_id)
    select stage, tenant_id, join_id, message_id from queued, generate_series(1, $2) where tenant_id = $1`;
  // The session keeps the plans that it makes now.
  await db.query("select yoke_private.outbox_drain('ingestion', 200, '{}', false, null)");
  await db.query(enqueue, ["acme", 1]);
  await pagesRead(db, drain);
  await pagesRead(db, ...progress);
  await db.query("delete from yoke_private.outbox");

  await db.query(enqueue, ["hog", 30_000]);
  await db.query(enqueue, ["acme", 1]);
  const pages = [await pagesRead(db, drain), await pagesRead(db, ...progress)];
  t.ok(Math.min(...pages) > 0 && Math.max(...pages) < 60, `${pages} pages, of indexes that have about 200 each`);
});

t.test("a long backlog goes on in the lane that gives way, and no longer in other tenants' batches", async (t) => {
  const world = await createWorld(t);
  const [hog, other] = [await world.forum({ tenantId: "hog" }), await world.forum()];
  await world.db.query(
    "select from generate_series(1, 1500) n, yoke.conversation_post_message('hog', $1, null, jsonb_set($2, '{parts,0,text}', to_jsonb(n::text)))",
    [hog.id, text("")],
  );
  const rested = latch();
  const giveWay = { isShared: true, serve() {}, lane: () => ({ run: (_, work) => rested.then(work) }) };
  const stage = outboxStage("ingestion", {
    db: await world.db.connect(),
    settings: {},
    giveWay,
    onCopied() {},
    wake() {},
  });
  const pending = () => world.db.query("select tenant_id, count(*)::integer from yoke_private.outbox group by 1");

  await stage.round();
  await other.say("hello");
  t.equal(await stage.round(), "idle");
  t.same(await pending(), [{ tenant_id: "hog", count: 1300 }]);
  rested.resolve();
  await until(async () => (await stage.round()) && (await pending()).length === 0);
});

t.test("one tenant's backlog is not read for another's pause, timer or explanation", async (t) => {
  const world = await createWorld(t);
  const [hog, other] = [await world.forum({ tenantId: "hog" }), await world.forum()];
  await hog.say("again and again");
  const posted = await other.say("hello");
  const db = await world.db.connect();
  await db.query(`insert into yoke_private.outbox (stage, tenant_id, join_id, message_id)
    select each.stage, tenant_id, join_id, message_id
    from yoke_private.outbox, unnest('{ingestion,egress}'::text[]) each (stage), generate_series(1, 30000)
    where tenant_id = 'hog'`);
  const { rows } = await db.query("select actor_id from yoke_private.joins where tenant_id = 'acme'");
  const agent = [other.id, rows[0].actor_id];
  await db.query("select yoke.agent_schedule('acme', $1, $2, 'Ask again', now())", agent);
  for (const [sql, values] of [
    ["select yoke.agent_pause('acme', $1, $2)", agent],
    ["select yoke_private.is_due_timers(null)", []],
    ["select yoke.turn_explain('acme', $1)", [posted.id]],
  ]) {
    const pages = await pagesRead(db, sql, values);
    t.ok(pages < 60, `${sql}: ${pages} pages`);
  }
});
