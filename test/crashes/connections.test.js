import { setTimeout as sleep } from "node:timers/promises";
import t from "tap";
import { advanceClock } from "../support/clock.js";
import { startCluster } from "../support/cluster.js";
import { startPgBouncer } from "../support/pgbouncer.js";
import { program } from "../support/programs.js";
import { startProxy } from "../support/tcp-proxy.js";
import { until } from "../support/until.js";
import { createScene } from "./scene.js";

t.jobs = 12;

/** Two workers, each in the middle of a model call for a forum of its own. */
async function busyPair(scene) {
  const forums = [scene.forum, await scene.newForum()];
  const env = { YOKE_CONCURRENCY: "1", YOKE_LOG_LEVEL: "debug" };
  const workers = ["a", "b"].map((name) => scene.spawn(name, { hold: ["model"], env }));
  const ids = await Promise.all(workers.map(async (worker) => (await worker.started()).workerId));
  for (const forum of forums) await forum.say("secret");
  for (const worker of workers) await worker.reached("model");
  return { forums, workers, ids };
}

const bookTool = (timeout) => `
  create table ledger (entry serial);
  create function book(jsonb, jsonb) returns text language sql security definer
    as $$ insert into public.ledger default values returning 'booked' $$;
  select yoke.tool_define('book', 'Books', handler => 'book', timeout => '${timeout}')`;

const holds = (scene) => scene.db.query("select id, worker_id, fence from yoke_private.live_turns order by id");

t.test("workers outlive a long crash of PostgreSQL, keep their turns, and log no text", async (t) => {
  const cluster = await startCluster(t, { settings: { full_page_writes: false, fsync: false } });
  const scene = await createScene(t, { server: cluster.url });
  const { forums, workers, ids } = await busyPair(scene);
  const before = await holds(scene);

  await cluster.restart({ mode: "immediate", whileDown: () => sleep(11_000) });
  for (const id of ids) await scene.beatsFor(id, "4 seconds");
  t.same(await holds(scene), before);

  await cluster.restart({
    mode: "fast",
    async whileDown() {
      for (const worker of workers) worker.release();
    },
  });
  for (const forum of forums) t.match(await scene.transcript(2, forum), { length: 2, 1: /^[ab]: secret$/ });
  for (const id of ids) await until(() => scene.listening(id));
  for (const { stdout, stderr } of workers) {
    t.equal(stdout.match(/reached model/g).length, 1, "a step that ended during the outage is not repeated");
    t.match(stderr, /heartbeat failed.*answers again/s);
    t.notMatch(stderr, /secret/);
  }
});

t.test("a heartbeat that a stalled server answers late gives nobody up", async (t) => {
  const { db } = await createScene(t);
  const beat = (id) => {
    const report = { id, jobPool: id, hostname: "h", pid: 1, concurrency: 1, listening: true, afterGap: false };
    return db.query("select yoke_private.worker_heartbeat($1)", [{ ...report, tasks: [], turns: [] }]);
  };
  const ids = [crypto.randomUUID(), crypto.randomUUID()];
  for (const id of ids) await beat(id);
  await advanceClock(db, "1 minute");
  await beat(ids[0]);
  t.equal((await db.query("select from yoke_private.workers")).length, 2);
});

t.test("when the listener's socket goes silent, polling delivers and the listener comes back", async (t) => {
  const scene = await createScene(t);
  const proxy = await startProxy(t, scene.db.url);
  const { workerId } = await scene.spawn("w", { url: proxy.url }).started();
  await until(() => scene.listening(workerId));
  const listeners = () =>
    scene.db.query("select pid from pg_stat_activity where application_name = $1", [`yoke listener ${workerId}`]);
  const [silent] = await listeners();

  proxy.silence("yoke listener");
  t.equal(await scene.forum.ask("hello"), "w: hello");
  const isReplaced = async () => (await listeners()).some(({ pid }) => pid !== silent.pid);
  await until(async () => (await isReplaced()) && scene.listening(workerId), { intervalMs: 200 });
  t.equal(await scene.forum.ask("again"), "w: again");
});

t.test("a worker whose backends are ended, idle and busy, reconnects", async (t) => {
  const scene = await createScene(t);
  await scene.db.query(`
    create function stall() returns trigger language plpgsql as $$
    begin
      perform pg_sleep(60) where nextval('public.stalls') = 1;
      return new;
    end $$;
    create sequence stalls;
    create trigger stall before insert on yoke.messages for each row when (new.in_monologue) execute function stall()`);
  const worker = scene.spawn("w");
  const { workerId } = await worker.started();
  await scene.forum.say("hello");
  const backends = "from pg_stat_activity where application_name like '%' || $1";
  await until(() => scene.db.one(`select ${backends} and wait_event = 'PgSleep'`, [workerId]));
  const ended = await scene.db.query(`select state, pg_terminate_backend(pid) ${backends}`, [workerId]);
  t.ok(ended.some(({ state }) => state === "idle"));

  t.same(await scene.transcript(2), ["hello", "w: hello"]);
  await scene.beatsFor(workerId, "1 second");
  await until(() => scene.listening(workerId));
  t.equal(worker.child.exitCode, null);
});

t.test(
  "behind PgBouncer a worker polls and says so once; a direct URL restores LISTEN",
  { skip: program("pgbouncer").skip },
  async (t) => {
    const scene = await createScene(t);
    const url = await startPgBouncer(t, scene.db.url);
    const polling = scene.spawn("polling", { url });
    const { workerId } = await polling.started();
    await scene.forum.say("call charge");
    t.same(await scene.transcript(2), ["call charge", "polling: charge ran"]);
    await polling.waitFor(/is polling/);
    await scene.beatsFor(workerId, "5 seconds");
    t.notOk(await scene.listening(workerId));
    polling.child.kill("SIGTERM");
    t.equal((await polling.exited).stderr.match(/is polling. Set YOKE_LISTEN_URL/g).length, 1);

    const direct = scene.spawn("direct", { url, env: { YOKE_LISTEN_URL: scene.db.url } });
    await until(async () => scene.listening((await direct.started()).workerId));
    t.equal(await scene.forum.ask("hello"), "direct: hello");
    t.notMatch(direct.stderr, /is polling/);
  },
);

t.test("a lost answer to any statement neither drops nor repeats work", async (t) => {
  const scene = await createScene(t);
  const proxy = await startProxy(t, scene.db.url);
  const worker = scene.spawn("w", { url: proxy.url });
  await worker.started();
  // The statement's name, or for commits what only that commit's parameters hold.
  const lost = ["jobs_add", "outbox_drain", '"number":1', '"results":[{', '"number":2'].map((text) =>
    proxy.loseAnswerTo(text),
  );
  await scene.forum.say("call charge");
  t.same(await scene.transcript(2), ["call charge", "w: charge ran"]);
  await Promise.all(lost);
  t.same(worker.stdout.match(/(?<=reached )\w+/g), ["model", "charge", "answer"]);

  const claim = proxy.loseAnswerTo("turns_claim", "turnId");
  await scene.forum.say("hello");
  await claim;
  t.same(await scene.db.query("select status from yoke.turns where finished_at is null"), [{ status: "running" }]);
  t.same((await scene.transcript(4)).slice(2), ["hello", "w: hello"]);
});

t.test("a SQL tool whose answer is lost, or whose connection goes silent, writes once", async (t) => {
  const scene = await createScene(t);
  await scene.db.query(bookTool("3 seconds"));
  const forum = await scene.newForum({ config: { tools: ["book"] } });
  const proxy = await startProxy(t, scene.db.url);
  await scene.embed("w", { databaseUrl: proxy.url });
  const lost = proxy.loseAnswerTo("sql_tool_run");
  t.equal(await forum.ask("call book"), "w: booked");
  await lost;
  proxy.onRequest((bytes, link) => bytes.includes("sql_tool_run") && link.silence());
  t.equal(await forum.ask("call book"), "w: booked");
  t.equal((await scene.db.query("select from ledger")).length, 2);
});

t.test("an idle worker makes fewer than 5 queries a second", async (t) => {
  const scene = await createScene(t);
  const proxy = await startProxy(t, scene.db.url);
  const { workerId } = await scene.spawn("w", { url: proxy.url }).started();
  await scene.forum.ask("hello");
  await until(async () => !(await scene.db.one("select from yoke.jobs")));

  let queries = 0;
  // A statement begins with a Query or a Parse message.
  proxy.onRequest((bytes) => {
    if ("QP".includes(String.fromCharCode(bytes[0]))) queries++;
  });
  const startedAt = Date.now();
  await scene.beatsFor(workerId, "6 seconds");
  const rate = (1000 * queries) / (Date.now() - startedAt);
  t.ok(rate > 1 && rate < 5, `${rate.toFixed(1)} a second`);
});

t.test("a SQL tool whose new connection is accepted but never answered gets another", async (t) => {
  const scene = await createScene(t);
  await scene.db.query(bookTool("1 minute"));
  const forum = await scene.newForum({ config: { tools: ["book"] } });
  const proxy = await startProxy(t, scene.db.url);
  const worker = await scene.embed("w", { databaseUrl: proxy.url, hold: ["model"] });
  await forum.say("call book");
  await until(() => worker.visits.length > 0);
  let isSilenced = false;
  proxy.onRequest((bytes, link) => {
    if (isSilenced || !bytes.includes("yoke worker")) return;
    isSilenced = true;
    link.silence();
  });
  worker.release();
  t.same(await scene.transcript(2, forum), ["call book", "w: booked"]);
  t.ok(isSilenced);
});
