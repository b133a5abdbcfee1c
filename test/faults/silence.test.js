import t from "tap";
import { Listener } from "../../dist/db/connections/listener.js";
import { createClient } from "../../dist/index.js";
import { createScene } from "../crashes/scene.js";
import { advanceClock } from "../support/clock.js";
import { disposableSettings, startCluster } from "../support/cluster.js";
import { createRole } from "../support/database.js";
import { startPgBouncer } from "../support/pgbouncer.js";
import { program } from "../support/programs.js";
import { serve } from "../support/server.js";
import { startProxy } from "../support/tcp-proxy.js";
import { until } from "../support/until.js";
import { text } from "../support/world.js";

t.jobs = 16;

const slowly = { intervalMs: 200 };
const backendsOf = async ({ db }, name) => {
  const sql = "select pid from pg_stat_activity where datname = current_database() and application_name like $1";
  return (await db.query(sql, [name])).map(({ pid }) => pid);
};
const untilGone = ({ db }, pids, options) =>
  until(async () => !(await db.one("select from pg_stat_activity where pid = any ($1)", [pids])), {
    ...slowly,
    ...options,
  });

/** A scene with a worker, "a", that reaches the database through a proxy and is in the middle of a model call. */
async function midTurn(t, { url, ...options } = {}) {
  const scene = await createScene(t, options);
  const proxy = await startProxy(t, url ? await url(scene) : scene.db.url);
  const worker = await scene.embed("a", { databaseUrl: proxy.url, hold: ["model"] });
  await scene.forum.say("hello");
  await until(() => worker.visits.length > 0);
  return { scene, proxy, worker };
}

t.test("a worker that can beat but cannot work gives its turns up within 15 s, without blame", async (t) => {
  const { scene, proxy, worker } = await midTurn(t);
  const successor = await scene.embed("b", { hold: ["model"] });
  proxy.cutAllBut(await proxy.next("worker_heartbeat"));
  worker.release();
  await until(() => successor.visits.length > 0, { timeoutMs: 15_000 });
  t.same(await scene.db.query("select crashes, failures from yoke_private.live_turns"), [{ crashes: 0, failures: 0 }]);
  t.ok(scene.logs.some(({ message }) => /Only heartbeats/.test(message)));
  successor.release();
  t.same(await scene.transcript(2), ["hello", "b: hello"]);
  proxy.mend();
});

t.test("a slow statement and a long SQL tool are left alone", async (t) => {
  const scene = await createScene(t);
  await scene.db.query(`
    create sequence runs;
    create function slow(jsonb, jsonb) returns text language sql security definer
      as $$ select 'run ' || nextval('public.runs') from pg_sleep(11) $$;
    select yoke.tool_define('slow', 'Takes long', handler => 'slow');
    create sequence commits;
    create function dawdle() returns trigger language plpgsql
      as $$ begin perform nextval('public.commits'), pg_sleep(11); return new; end $$;
    create trigger dawdle before insert on yoke.messages for each row
      when (new.in_monologue and new.body::text like '%a: dawdle%') execute function dawdle()`);
  const forum = await scene.newForum({ config: { tools: ["slow"] }, tenantId: "other" });
  await scene.embed("a");
  await forum.say("call slow");
  await until(() => scene.db.one("select from runs where is_called"));
  await scene.forum.say("dawdle");
  await until(() => scene.db.one("select from commits where is_called"));
  const other = await scene.embed("b");
  t.same(await scene.transcript(2, forum), ["call slow", "a: run 1"]);
  t.same(await scene.transcript(2), ["dawdle", "a: dawdle"]);
  t.same(await scene.db.one("select last_value::integer from commits"), { last_value: 1 });
  t.same(other.visits, []);
});

t.test("three silent cuts with max_connections = 40 leave no backend behind", async (t) => {
  const cluster = await startCluster(t, { settings: { ...disposableSettings, max_connections: 40 } });
  const scene = await createScene(t, { server: cluster.url });
  await scene.db.query(`
    create function nap(jsonb, jsonb) returns text language sql security definer as $$ select 'z' from pg_sleep(0.3) $$;
    select yoke.tool_define('nap', 'Holds a connection', handler => 'nap')`);
  const forums = [];
  for (let count = 0; count < 8; count++) forums.push(await scene.newForum({ config: { tools: ["nap"] } }));
  const proxy = await startProxy(t, scene.db.url);
  const { id } = await scene.embed("a", { databaseUrl: proxy.url });
  const leftBehind = [];
  for (let cuts = 0; cuts <= 3; cuts++) {
    if (cuts > 0) {
      leftBehind.push(...(await backendsOf(scene, `yoke worker ${id}`)));
      proxy.cut();
      proxy.mend();
    }
    for (const forum of forums) await forum.say("call nap");
    for (const forum of forums) await scene.transcript(2 * cuts + 2, forum);
  }
  t.ok(leftBehind.length > 12);
  await untilGone(scene, leftBehind, { timeoutMs: 10_000 });
  await until(async () => (await backendsOf(scene, "yoke listener %")).length === 1 && scene.listening(id), slowly);
});

for (const [how, url, skip] of [
  ["as a role with no privileges", (scene) => scene.url],
  ["through PgBouncer", (scene, t) => startPgBouncer(t, scene.url), program("pgbouncer").skip],
]) {
  t.test(`a commit that is cut before its Sync is ended and sent again, ${how}`, { skip }, async (t) => {
    const owner = await createRole(t);
    const through = (scene) => url({ url: owner.urlFor(scene.db) }, t);
    const { scene, proxy, worker } = await midTurn(t, { owner, url: through });
    const bystander = createClient({ databaseUrl: owner.urlFor(scene.db) });
    t.teardown(() => bystander.close());
    const app = await scene.db.connect();
    await app.query("begin");
    await scene.yoke.tenant("acme", { db: app }).conversations.create({ key: "taken" });
    const waiting = bystander.tenant("acme").conversations.create({ key: "taken" });

    const cut = proxy.cutBeforeSync("turns_commit");
    worker.release();
    await cut;
    t.same(await scene.transcript(2), ["hello", "a: hello"]);
    t.equal(worker.visits.length, 1);
    await app.query("commit");
    t.match(await waiting, { key: "taken" }, "a statement of the same role that waits for a lock is not ended");
  });
}

t.test("a pooler's idle connections are not ended for a worker", { skip: program("pgbouncer").skip }, async (t) => {
  const { scene, proxy, worker } = await midTurn(t, { url: ({ db }) => startPgBouncer(t, db.url) });
  const pooled = await backendsOf(scene, "yoke worker %");
  proxy.cut();
  proxy.mend();
  worker.release();
  t.same(await scene.transcript(2), ["hello", "a: hello"]);
  await scene.beatsFor(worker.id, "2 seconds");
  t.equal((await scene.db.query("select from pg_stat_activity where pid = any ($1)", [pooled])).length, pooled.length);
});

t.test("a worker that is cut between a heartbeat's Execute and Sync comes back", async (t) => {
  const { scene, proxy, worker } = await midTurn(t);
  await proxy.cutBeforeSync("worker_heartbeat");
  await scene.beatsFor(worker.id, "1 second");
  t.ok(await until(() => scene.listening(worker.id), slowly));
});

t.test("a worker that is cut there for good is given up", async (t) => {
  const { scene, proxy } = await midTurn(t);
  await scene.embed("b");
  await proxy.cutBeforeSync("worker_heartbeat");
  proxy.cut();
  t.same(await scene.transcript(2), ["hello", "b: hello"]);
  proxy.close();
});

t.test("silence just after login fails a start with its cause, and the backend is ended", async (t) => {
  const scene = await createScene(t);
  const proxy = await startProxy(t, scene.db.url);
  const silenced = proxy.next("select", (link) => link.silenceAfter(0));
  const starting = scene.embed("a", { databaseUrl: `${proxy.url}?application_name=starting` });
  await silenced;
  const pids = await backendsOf(scene, "starting");
  await t.rejects(starting, { name: "SetupError", message: /Cannot reach .*silent/ });
  t.equal(pids.length, 1);
  await untilGone(scene, pids);
});

t.test("the client and the server find their silent connections, and end them on both sides", async (t) => {
  const scene = await createScene(t);
  const { forum } = scene;
  const proxy = await startProxy(t, scene.db.url);
  const { api } = await serve(t, scene, { databaseUrl: proxy.url });
  const yoke = createClient({ databaseUrl: `${proxy.url}?application_name=shop` });
  t.teardown(() => yoke.close());
  const post = () => yoke.tenant("acme").conversations.postMessage(forum.id, text("hello", { clientMsgId: "1" }));
  const list = async () => (await api.get("/conversations")).status;
  await Promise.all([list(), yoke.tenant("acme").conversations.get(forum.id)]);
  const pids = [...(await backendsOf(scene, "yoke serve")), ...(await backendsOf(scene, "shop"))];

  // The post then holds the forum's lock.
  const cut = proxy.cutBeforeSync("conversation_post_messages");
  const refused = t.rejects(post(), { message: /gone silent/ });
  await cut;
  proxy.silence("yoke serve");
  t.equal(await list(), 503);
  await refused;
  t.equal(await list(), 200);
  t.match(await post(), { seq: 1 });
  await untilGone(scene, pids);
});

t.test("a call fails when even a login gets no answer", async (t) => {
  const scene = await createScene(t);
  const proxy = await startProxy(t, scene.db.url);
  const yoke = createClient({ databaseUrl: proxy.url });
  t.teardown(() => yoke.close());
  const get = () => yoke.tenant("acme").conversations.get(scene.forum.id);
  await get();
  proxy.cutAnswers();
  await t.rejects(get(), { message: /gone silent/ });
});

t.test("a listener whose probe is never sent tries again, and can be closed meanwhile", async (t) => {
  const { db } = await createScene(t);
  let probes = 0;
  const listen = (query) => {
    const listener = new Listener({
      connection: { connectionString: db.url },
      db: { query },
      channels: {},
      onState() {},
    });
    t.teardown(() => listener.close());
    return listener;
  };
  listen(() => new Promise(() => {}));
  const listener = listen((config) => (++probes === 1 ? new Promise(() => {}) : db.pool.query(config)));
  t.ok(await until(() => listener.isListening));
});

t.test("when the server's clock goes back, a dead worker is still given up and queued turns still run", async (t) => {
  const scene = await createScene(t);
  const dead = scene.spawn("dead", { hold: ["model"], env: { YOKE_CONCURRENCY: "1" } });
  await scene.forum.say("hello");
  await dead.reached("model");
  const queued = await scene.newForum();
  await queued.say("hello");
  await queued.turnWith("queued");
  dead.child.kill("SIGKILL");
  await dead.exited;
  await advanceClock(scene.db, "-1 hour");
  await scene.embed("b");
  t.same(await scene.transcript(2), ["hello", "b: hello"]);
  t.same(await queued.texts(), ["hello", "b: hello"]);
});
