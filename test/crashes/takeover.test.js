import t from "tap";
import { advanceClock } from "../support/clock.js";
import { createRole } from "../support/database.js";
import { startPgBouncer } from "../support/pgbouncer.js";
import { program } from "../support/programs.js";
import { startProxy } from "../support/tcp-proxy.js";
import { until } from "../support/until.js";
import { createScene } from "./scene.js";

t.jobs = 12;

/** Leaves the old worker in the middle of a model call, beside a new one that has nothing to do. */
async function midTurn(scene, options) {
  const old = scene.spawn("old", { hold: ["model"], ...options });
  const { workerId } = await old.started();
  await scene.forum.say("hello");
  await old.reached("model");
  return Object.assign(old, { workerId, successor: await scene.embed("new", options?.successor) });
}

async function takesOver(t, scene, limitMs, fault) {
  const faultAt = Date.now();
  fault();
  t.same(await scene.transcript(2), ["hello", "new: hello"]);
  const tookMs = (await scene.forum.messages())[1].createdAt - faultAt;
  t.ok(tookMs < limitMs, `the reply came after ${tookMs} ms`);
}

t.test("a turn that keeps killing its worker fails, and the turns beside it are answered", async (t) => {
  const scene = await createScene(t);
  const innocents = await Promise.all([scene.newForum(), scene.newForum(), scene.newForum()]);
  await scene.forum.say("poison");
  for (const forum of innocents) await forum.say("hello");

  let deaths = 0;
  for (;;) {
    const { child } = scene.spawn("any");
    const isOver = () => scene.db.one("select where not exists (select from yoke.backlog)");
    await until(async () => child.signalCode || (await isOver()), { intervalMs: 200 });
    if (!child.signalCode) break;
    deaths++;
    // Stands in for the seconds of silence that the other tests wait out.
    await advanceClock(scene.db, "1 minute");
  }
  t.equal(deaths, 5);
  t.match(await scene.forum.turns(), [{ status: "failed", error: /died during this turn 5 times/ }]);
  t.match(await scene.forum.texts(), ["poison", /^Sorry/]);
  for (const forum of innocents) t.same(await forum.texts(), ["hello", "any: hello"]);
});

t.test("a frozen worker loses its turn within 15 s, and its writes are refused when it wakes", async (t) => {
  const scene = await createScene(t);
  const old = await midTurn(scene, { successor: { hold: ["model"] } });
  const frozenAt = Date.now();
  old.child.kill("SIGSTOP");
  await until(() => old.successor.visits.length > 0);
  t.ok(Date.now() - frozenAt < 15_000);

  // The old answer arrives while the turn is still running, so only the fence can refuse it.
  old.release();
  old.child.kill("SIGCONT");
  await until(() => scene.listening(old.workerId));
  await scene.beatsFor(old.workerId, "1 second");
  old.successor.release();
  t.same(await scene.transcript(2), ["hello", "new: hello"]);
  await old.successor.stop();
  t.equal(await scene.forum.ask("again"), "old: again", "it goes back to work");
});

t.test("a worker cut off from the network loses its turn within 15 s, and comes back", async (t) => {
  const scene = await createScene(t);
  const proxy = await startProxy(t, scene.db.url);
  const old = await midTurn(scene, { url: proxy.url });
  await takesOver(t, scene, 15_000, () => {
    proxy.cut();
    old.release();
  });
  proxy.mend();
  await old.successor.stop();
  await scene.forum.say("again");
  t.same(await scene.transcript(4), ["hello", "new: hello", "again", "old: again"]);
});

t.test(
  "behind a pooler, a killed worker loses its turn within 15 s",
  { skip: program("pgbouncer").skip },
  async (t) => {
    const scene = await createScene(t);
    const url = await startPgBouncer(t, scene.db.url);
    const old = await midTurn(scene, { url, successor: { databaseUrl: url } });
    await takesOver(t, scene, 15_000, () => old.child.kill("SIGKILL"));
  },
);

t.test("a live worker keeps its turn through a model call longer than any timeout", async (t) => {
  const scene = await createScene(t);
  const old = await midTurn(scene);
  await scene.beatsFor(old.workerId, "13 seconds");
  old.release();
  t.same(await scene.transcript(2), ["hello", "old: hello"]);
  t.same(old.successor.visits, []);
});

t.test("a short pause costs no turn, even when the URL names the application", async (t) => {
  const scene = await createScene(t);
  const old = await midTurn(scene, { url: `${scene.db.url}?application_name=shop` });
  old.child.kill("SIGSTOP");
  await scene.beatsFor(old.successor.id, "4 seconds");
  old.child.kill("SIGCONT");
  old.release();
  t.same(await scene.transcript(2), ["hello", "old: hello"]);
});

t.test("another worker takes over within 5 s of kill -9, with no superuser", async (t) => {
  const role = await createRole(t);
  const scene = await createScene(t, { owner: role });
  const url = role.urlFor(scene.db);
  const old = await midTurn(scene, { url, successor: { databaseUrl: url } });
  await takesOver(t, scene, 5000, () => old.child.kill("SIGKILL"));
  t.same(await scene.db.query("select id from yoke.workers"), [{ id: old.successor.id }]);
});

t.test("a restarted worker takes over within 5 s of kill -9, and runs again only what is idempotent", async (t) => {
  const scene = await createScene(t);
  const old = scene.spawn("old", { hold: ["charge", "lookup"] });
  await old.started();
  await scene.forum.say("call charge lookup");
  await old.reached("charge");
  const key = await old.reached("lookup");

  const killedAt = Date.now();
  old.child.kill("SIGKILL");
  const restarted = scene.spawn("new");
  const { time: startedAt } = await restarted.started();
  t.equal(await restarted.reached("lookup"), key, "with the same idempotency key");
  t.ok(Date.now() < Math.max(killedAt + 5000, startedAt + 2000), "or as soon as a busy machine has started it");
  t.match((await scene.transcript(2))[1], /^new: Outcome unknown: [^|]* \| lookup ran$/);
  t.notMatch(restarted.stdout, /reached charge/);
  const parts = (await scene.forum.monologue()).flatMap(({ body }) => body.parts);
  const results = parts.filter(({ type }) => type === "tool_result").map(({ toolCallId }) => toolCallId);
  t.same(results, ["call_charge", "call_lookup"]);
  t.equal(await scene.forum.ask("next"), "new: next");
});

t.test("tools that have their results, good or bad, are not run again when the turn is", async (t) => {
  const scene = await createScene(t);
  const old = scene.spawn("old", { hold: ["answer"] });
  await scene.forum.say("call lookup broken");
  await old.reached("answer");
  old.child.kill("SIGKILL");
  const successor = await scene.embed("new");
  t.match((await scene.transcript(2))[1], /^new: .*broken failed.* \| lookup ran$/);
  t.same(successor.visits, [{ place: "answer", key: undefined }]);
});

t.test("SIGTERM hands back a step that outlasts the grace period, without counting a crash", async (t) => {
  const scene = await createScene(t);
  const old = await midTurn(scene, { env: { YOKE_SHUTDOWN_GRACE_MS: "1000" }, successor: { hold: ["model"] } });
  const signalledAt = Date.now();
  old.child.kill("SIGTERM");
  t.equal((await old.exited).code, 0);
  const tookMs = Date.now() - signalledAt;
  t.ok(tookMs >= 1000 && tookMs < 8000, `it left after ${tookMs} ms`);
  await until(() => old.successor.visits.length > 0);
  t.same(await scene.db.query("select attempts, last_error from yoke.jobs where turn_id is not null"), [
    { attempts: 1, last_error: null },
  ]);
  old.successor.release();
  t.same(await scene.transcript(2), ["hello", "new: hello"]);
});

t.test("SIGTERM ends a worker whose database has gone silent", async (t) => {
  const scene = await createScene(t);
  const proxy = await startProxy(t, scene.db.url);
  const old = await midTurn(scene, { url: proxy.url, env: { YOKE_SHUTDOWN_GRACE_MS: "500" } });
  proxy.cut();
  old.child.kill("SIGTERM");
  t.equal((await old.exited).code, 0);
  t.same(await scene.transcript(2), ["hello", "new: hello"]);
});
