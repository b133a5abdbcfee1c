import { fileURLToPath } from "node:url";
import t from "tap";
import { spawnYoke } from "../support/cli.js";
import { advanceClock } from "../support/clock.js";
import { until } from "../support/until.js";
import { createWorld } from "../support/world.js";
import config from "./yoke.config.js";

const configFile = fileURLToPath(new URL("yoke.config.js", import.meta.url));

t.setTimeout(120_000);

/** A forum with a post, in which a hand-over runs these statements as its last act. */
async function withObstacle(t, statements) {
  const world = await createWorld(t);
  await world.db.query(`
    create function obstruct() returns trigger language plpgsql set lock_timeout = 0
    as $$ begin ${statements}; return new; end $$;
    create trigger obstruct before insert on yoke_private.handoffs for each row execute function obstruct()`);
  const forum = await world.forum({ agents: ["triage"] });
  return { world, db: world.db, forum, post: await forum.say("Go") };
}

async function checkOnce(t, { world, db, forum }) {
  await world.settled();
  t.same(await forum.texts(), ["Go", "One moment.", "billing on Go"]);
  t.same(await db.query("select status from yoke.turns"), [{ status: "done" }, { status: "done" }]);
  t.equal((await forum.conversations.listParticipants(forum.id, { includeLeft: true })).length, 3);
}

t.test("a worker that is killed in the middle of a hand-over loses and doubles nothing", async (t) => {
  const scene = await withObstacle(t, "perform pg_advisory_xact_lock(1)");
  const { world, db } = scene;
  const connection = await db.connect();
  await connection.query("select pg_advisory_lock(1)");
  const { child } = spawnYoke(t, ["worker", "--config", configFile], { env: { DATABASE_URL: db.url } });
  const waiter = "select pid from pg_stat_activity where datname = current_database() and wait_event = 'advisory'";
  const { pid } = await until(() => db.one(waiter), { intervalMs: 100, timeoutMs: 60_000 });
  child.kill("SIGKILL");
  // Otherwise the server would finish the statement, and commit it.
  await db.query("select pg_terminate_backend($1, 30000)", [pid]);
  await connection.query("select pg_advisory_unlock(1)");
  t.match(await db.query("select status from yoke.turns"), [{ status: "waiting" }]);

  await advanceClock(db, "1 minute");
  await world.worker(config);
  await checkOnce(t, scene);
});

t.test("a hand-over that cannot be stored shows in the backlog, and is tried again", async (t) => {
  const scene = await withObstacle(t, "raise 'not now'");
  const { world, db, forum, post } = scene;
  await world.worker(config);
  await until(() => db.one("select from yoke.backlog where stage = 'handoffs' and set_aside = 1"));
  t.match((await forum.tenant.turns.explain(post.id)).slice(-2), [
    { detail: /tried again: not now/ },
    { detail: /waiting to hand/ },
  ]);

  await db.query("drop trigger obstruct on yoke_private.handoffs");
  await advanceClock(db, "5 seconds");
  await checkOnce(t, scene);
});

t.test("a hand-over waits for text that egress has failed to forward", async (t) => {
  const scene = await withObstacle(t, "null");
  const { world, db, forum } = scene;
  await db.query("alter table yoke.messages add constraint refuse check (in_monologue or turn_id is null)");
  await world.worker(config);
  const { id } = await until(() => db.one("select id from yoke.set_aside"));
  await until(async () => (await db.one("select * from yoke_private.transfers_run()")).tried === 1);
  t.match(await forum.turns(), [{ status: "waiting" }]);

  await db.query("alter table yoke.messages drop constraint refuse");
  await db.query("select yoke.set_aside_retry('acme', $1)", [id]);
  await checkOnce(t, scene);
});
