import t from "tap";
import { ModelError } from "../../dist/index.js";
import { createFolder, runYoke, spawnYoke } from "../support/cli.js";
import { readClock } from "../support/clock.js";
import { refusal, startMoodyProvider } from "../support/moody-provider.js";
import { until } from "../support/until.js";
import { createScene, fickleModel, httpError } from "./scene.js";

t.setTimeout(180_000);
t.jobs = 3;
const config = { agents: { agent: { model: "openai-compatible:m" } } };
const notice = "Sorry, something went wrong and I could not answer.";

t.test("after two minutes of any kind of outage, every customer is answered once", async (t) => {
  const { world, db, crowd, pass, hurry, unanswered } = await createScene(t);
  let moods = {
    unavailable: refusal(503, "Unavailable"),
    limited: refusal(429, "Slow down"),
    spent: refusal(429, "insufficient_quota"),
    dropped: "reset",
    broken: "break",
  };
  const { env } = await startMoodyProvider(t, ({ model }) => moods[model]);
  const names = Object.keys(moods);
  const agents = Object.fromEntries(names.map((name) => [name, { model: `openai-compatible:${name}` }]));
  await world.worker({ agents }, { env });
  for (let step = 0; step < 6; step++) {
    for (const agent of names) await crowd.ask(3, { agent });
    await pass("20 seconds");
  }
  t.equal((await unanswered()).length, 90);
  moods = {};
  const backAt = await readClock(db);
  await hurry();
  t.same(await unanswered(), []);
  t.ok((await readClock(db)) - backAt < 30_000);
});

t.test("a wrong key shows at once, and its turns are answered once it is mended", async (t) => {
  const { world, db, crowd, calm, pass, hurry, unanswered, turns } = await createScene(t);
  const { env } = await startMoodyProvider(t);
  const worker = await world.worker(config, { env: { ...env, YOKE_OPENAI_COMPATIBLE_API_KEY: "wrong-key-012345" } });
  await crowd.ask(1);
  await calm();
  t.match(await turns(), [{ error: /HTTP 401: Incorrect API key/ }]);
  const explain = `select e.detail from yoke.messages m, yoke.turn_explain('acme', m.id) e
    where not m.in_monologue and e.event = 'turn_queued'`;
  t.match(await until(() => db.one(explain)), { detail: /tried again.*HTTP 401/ });

  await crowd.ask(9);
  await calm();
  await pass("30 seconds");
  await crowd.ask(50, { tenantId: "other" });
  await pass("30 seconds");
  t.match((await turns()).at(-1), { error: "Waiting for openai-compatible:m: it refuses the key (HTTP 401)" });
  const { stdout } = await runYoke(t, ["status", "--database-url", db.url]);
  t.match(stdout, /Delayed turns[\s\S]*HTTP 401[\s\S]*Model outages[\s\S]*openai-compatible:m +down .*refuses the key/);

  await worker.stop();
  await world.worker(config, { env });
  const mendedAt = await readClock(db);
  await hurry();
  t.same(await unanswered(), []);
  t.ok((await readClock(db)) - mendedAt < 30_000);
});

t.test("yoke dev names a refused key at once", async (t) => {
  const { db } = await createScene(t);
  const { env } = await startMoodyProvider(t);
  const cwd = createFolder(t, { "yoke.config.mjs": `export default ${JSON.stringify(config)}` });
  const dev = spawnYoke(t, ["dev", "--database-url", db.url, "--port", "0", "--config", "yoke.config.mjs"], {
    cwd,
    env: { ...env, YOKE_OPENAI_COMPATIBLE_API_KEY: "wrong-key-012345" },
  });
  dev.child.stdin.write("Hello\n");
  await dev.waitFor(/Trying again: .*HTTP 401: Incorrect API key/);
  t.notMatch(dev.stdout, /Sorry/);
});

t.test("Retry-After holds for all workers, but not for an agent that is given another model", async (t) => {
  const { world, crowd, calm, pass, hurry, unanswered } = await createScene(t);
  const { env, requests } = await startMoodyProvider(t, () =>
    requests.length === 0 ? refusal(429, "Slow down", { "retry-after": "600" }) : undefined,
  );
  await Promise.all([world.worker(config, { env }), world.worker(config, { env })]);
  await crowd.ask(1);
  await calm();
  await hurry(() => world.db.one("select from yoke_private.gate_waits"));
  await crowd.ask(10);
  await crowd.ask(3, { tenantId: "other" });
  await pass("5 minutes");
  t.equal(requests.length, 1);

  await world.yoke.tenant("other").agents.create("agent", { model: ["openai-compatible:m", "openai-compatible:n"] });
  await hurry(async () => (await unanswered()).length === 11);
  t.same(requests.map(({ model }) => model).join(""), "mnnn");
  await pass("5 minutes");
  await hurry();
  t.same(await unanswered(), []);
});

t.test("a step fails once it has waited for retryForMs, and a retried turn waits afresh", async (t) => {
  const { world, crowd, calm, pass, hurry, turns } = await createScene(t);
  await world.worker({ agents: { agent: { model: fickleModel(() => Promise.reject(httpError(503))) } } });
  await crowd.ask(6);
  await calm();
  await pass("14 minutes");
  t.same(await turns().then((all) => all.filter(({ finished_at }) => finished_at)), []);
  await pass("1 minute");
  await hurry();
  t.match(await turns(), Array(6).fill({ status: "failed", error: /HTTP 503.*retryForMs: 900000/ }));
  t.match(await crowd.exchanges(), Array(6).fill({ replies: [notice] }));

  await world.yoke.tenant("acme").turns.retry((await turns())[0].id);
  await pass("1 minute");
  t.match((await turns())[0], { finished_at: null });
});

t.test("only an outage is waited out, and maxAttempts ends that too if it is set", async (t) => {
  const { world, crowd, hurry, turns } = await createScene(t);
  const failing = (error, settings) => ({ model: fickleModel(() => Promise.reject(error)), ...settings });
  const agents = {
    capped: failing(httpError(503), { maxAttempts: 2 }),
    impatient: failing(httpError(503), { retryForMs: 0 }),
    buggy: failing(new TypeError("x is not a function")),
    busy: failing(new ModelError("transient", "busy")),
    missing: failing(httpError(404)),
    // Its seven outages use up none of the tries that other errors have.
    mixed: {
      model: fickleModel(() => {
        if (agents.mixed.model.calls.length <= 8) throw agents.mixed.model.calls.length < 8 ? httpError(500) : "oops";
      }),
    },
  };
  await world.worker({ agents });
  for (const agent of Object.keys(agents)) await crowd.ask(1, { agent });
  await hurry(undefined, "12 seconds");
  t.same(
    Object.values(agents).map(({ model }) => model.calls.length),
    [2, 1, 5, 5, 1, 9],
  );
  t.same((await turns()).filter(({ status }) => status === "done").length, 1);
});

t.test("a model that hangs is an outage", async (t) => {
  const { world, crowd, hurry, unanswered } = await createScene(t);
  const model = fickleModel(() => model.calls.length <= 6 && new Promise(() => {}));
  await world.worker({ agents: { agent: { model, modelTimeoutMs: 20 } } });
  await crowd.ask(1);
  await hurry(undefined, "12 seconds");
  t.same(await unanswered(), []);
});

t.test("requests that alone cause a 500 hold nobody else up", async (t) => {
  const { world, db, crowd, calm, pass, unanswered, outages } = await createScene(t);
  const model = fickleModel(
    (text) => text === "poison" && Promise.reject(httpError(500, "Oops", { "retry-after": 9 })),
  );
  await world.worker({ agents: { agent: { model } } });
  for (let round = 0; round < 4; round++) {
    await crowd.ask(1, { text: "poison" });
    await calm();
    for (let tries = 0; tries < 3; tries++) await pass("13 seconds");
    t.same(await outages(), []);
    await crowd.ask(1);
    await calm();
  }
  t.match(await unanswered(), Array(4).fill({ question: "poison" }));
  t.equal((await db.query("select from yoke.stream where type = 'agent.turn.delayed'")).length, 4);
});

t.test("one tenant's turn never shows what the provider said to another's", async (t) => {
  const { world, crowd, calm, pass, turns, outages } = await createScene(t);
  await world.worker({ agents: { agent: { model: fickleModel((text) => Promise.reject(httpError(500, text))) } } });
  await crowd.ask(3, { text: "my secret" });
  await calm();
  await pass("2 seconds");
  await crowd.ask(2, { tenantId: "other" });
  await calm();
  const seen = [(await turns()).filter(({ tenant_id }) => tenant_id === "other"), await outages()];
  t.match(JSON.stringify(seen), /Waiting for function.*"down"/);
  t.notMatch(JSON.stringify([seen, world.logs]), /secret/);
});

t.test("a subscription gets agent.turn.delayed once, and a waiting turn can be cancelled", async (t) => {
  const { world, db, crowd, calm, pass, hurry, turns } = await createScene(t);
  await db.query("select yoke.stream_subscribe('delays', '{agent.turn.delayed}')");
  await world.worker({ agents: { agent: { model: fickleModel(() => Promise.reject(httpError(429))) } } });
  await crowd.ask(1);
  await calm();
  for (let tries = 0; tries < 3; tries++) await pass("12 seconds");
  const [turn] = await turns();
  t.match(await db.query("select type, payload from yoke.stream_pull('delays')"), {
    length: 1,
    0: { type: "agent.turn.delayed", payload: { turnId: turn.id, actorId: turn.actor_id } },
  });
  await world.yoke.tenant("acme").turns.cancel(turn.id);
  const left = "select from yoke_private.gates union all select from yoke_private.gate_waits";
  await hurry(async () => !(await db.one(left)), "1 minute");
  t.match(await turns(), [{ status: "cancelled" }]);
});

t.test("a model that is well costs no statement, before an outage and after it", async (t) => {
  const { world, db, crowd, hurry, unanswered } = await createScene(t);
  const model = fickleModel(() => model.calls.length === 1 && Promise.reject(httpError(503)));
  await world.worker({ agents: { agent: { model } } });
  await crowd.ask(1);
  await hurry();
  // The worker hears that all is well with its next call at the latest.
  await crowd.ask(1);
  await hurry();
  await db.query("drop function yoke_private.gate_enter, yoke_private.gate_leave");
  world.logs.length = 0;
  await crowd.ask(3);
  await hurry();
  t.same([await unanswered(), world.logs], [[], []]);
  t.same(await db.one("select yoke_private.is_due_gates(null) as due"), { due: false });
});
