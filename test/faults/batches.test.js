import t from "tap";
import { isTransient, retryTransient } from "../../dist/db/faults.js";
import { webhookBridge } from "../../dist/index.js";
import { advanceClock } from "../support/clock.js";
import { serve } from "../support/server.js";
import { until } from "../support/until.js";
import { startWebhookReceiver } from "../support/webhook-receiver.js";
import { call, createWorld, echo, latch, text } from "../support/world.js";

t.jobs = 10;

/**
 * A world whose workers have a statement_timeout of 1 s. `slow` makes each such change of a table take 0.15 s, and
 * those that `stuck` matches for ever.
 */
async function hurriedWorld(t) {
  const world = await createWorld(t);
  const databaseUrl = `${world.db.url}?options=-c%20statement_timeout%3D1000`;
  return {
    ...world,
    forums: (count, options) => Promise.all(Array.from({ length: count }, () => world.forum(options))),
    worker: (config = { agents: { agent: { model: echo } } }) => world.worker(config, { databaseUrl }),
    slow: (change, when, stuck = "false") =>
      world.db.query(`
        create function slow() returns trigger language plpgsql
          as $$ begin perform pg_sleep(case when ${stuck} then 60 else 0.15 end); return null; end $$;
        create trigger slow after ${change} for each row when (${when}) execute function slow()`),
  };
}

const answered = (forums, count = 2) =>
  until(async () => (await Promise.all(forums.map((forum) => forum.texts()))).every(({ length }) => length === count), {
    intervalMs: 200,
  });

t.test("an outbox batch that outlasts statement_timeout is split, and a row that does is set aside", async (t) => {
  const world = await hurriedWorld(t);
  const [stuck, ...others] = await world.forums(9);
  await world.slow("insert on yoke.messages", "new.gate = 'answer'", "new.body::text like '%stuck%'");
  await stuck.say("stuck");
  for (const forum of others) await forum.say("hello");
  await world.worker();
  await answered(others);
  t.match(await world.db.query("select * from yoke.set_aside"), {
    length: 1,
    0: { conversation_id: stuck.id, error: /statement timeout/ },
  });
});

t.test("a claim that outlasts it is split, and a turn that does is put off", async (t) => {
  const world = await hurriedWorld(t);
  const [stuck, ...others] = await world.forums(9);
  const isStuck = `new.monologue_id = '${stuck.agent.metadata.monologueId}'`;
  await world.slow("update on yoke_private.live_turns", "new.fence > old.fence and new.status = 'running'", isStuck);
  for (const forum of [stuck, ...others]) await forum.say("hello");
  await world.worker();
  await answered(others);
  // Turns that start in one batch have no order, so it may be the last to be tried.
  await until(async () => (await stuck.turns())[0].error, { intervalMs: 200 });
  t.match(await stuck.turns(), [{ status: "queued", error: /statement timeout/ }]);
});

t.test("a commit that outlasts it is split, and a step that does fails alone", async (t) => {
  const world = await hurriedWorld(t);
  const [stuck, ...others] = await world.forums(9);
  await world.slow("insert on yoke.messages", "new.trace ? 'sawSeq'", "new.body::text like '%stuck%'");
  await stuck.say("stuck");
  for (const forum of others) await forum.say("hello");
  await world.worker({ agents: { agent: { model: echo, maxAttempts: 1 } } });
  await answered(others);
  t.match(await stuck.turnWith("failed"), { error: /statement timeout/ });
});

t.test("a batch of timers that outlasts it is split, and a timer that does is passed over", async (t) => {
  const world = await hurriedWorld(t);
  const [stuck, ...others] = await world.forums(9);
  await world.slow("insert on yoke.messages", "new.trace ? 'scheduleId'", "new.body::text like '%stuck%'");
  for (const forum of [stuck, ...others]) {
    const sql = "select yoke.agent_schedule('acme', $1, $2, $3, run_at => now() + interval '1 minute')";
    await world.db.query(sql, [forum.id, forum.agent.actorId, forum === stuck ? "stuck" : "wake"]);
  }
  await advanceClock(world.db, "2 minutes");
  await world.worker();
  await answered(others, 1);
  t.same(await world.db.query("select prompt from yoke.schedules"), [{ prompt: "stuck" }]);
});

t.test("a batch of deadlines that outlasts it is split", async (t) => {
  const world = await hurriedWorld(t);
  await world.db.query("select yoke.tool_define('ask', 'Never answered', timeout => '1 hour')");
  const forums = await world.forums(8);
  await world.slow("update on yoke_private.tool_calls", "new.status = 'done'");
  const model = async ({ messages }) => (messages.length > 1 ? text("Gave up") : { parts: [call("ask")] });
  await world.worker({ agents: { agent: { model, tools: ["ask"] } } });
  for (const forum of forums) await forum.say("hello");
  for (const forum of forums) await forum.turnWith("waiting");
  await advanceClock(world.db, "2 hours");
  t.ok(await answered(forums));
});

t.test("a claim of deliveries that outlasts it is split", async (t) => {
  const world = await hurriedWorld(t);
  const receiver = await startWebhookReceiver(t);
  const config = { bridges: { crm: webhookBridge({ ...receiver.options, tenantId: "acme" }) } };
  await (await world.worker(config)).stop();
  for (const forum of await world.forums(8, { agents: [] })) await forum.say("hello");
  await world.slow("update on yoke_private.deliveries", "new.attempts > old.attempts");
  await world.worker(config);
  t.ok(await until(() => receiver.received.length === 8));
});

t.test("a pruning that outlasts it is split", async (t) => {
  const world = await hurriedWorld(t);
  const forum = await world.forum({ agents: [] });
  for (let count = 0; count < 10; count++) await forum.say("hello");
  await world.slow("delete on yoke.stream", "true");
  await advanceClock(world.db, "8 days");
  await world.worker();
  t.ok(await until(async () => !(await world.db.one("select from yoke.stream")), { intervalMs: 200 }));
});

t.test("a full disk loses nothing, sets nothing aside, and fails no turn", async (t) => {
  const world = await createWorld(t);
  const { db } = world;
  const [copying, committing] = [await world.forum(), await world.forum()];
  const [reached, held] = [latch(), latch()];
  const model = (request) => (reached.resolve() ?? held).then(() => echo(request));
  await world.worker({ agents: { agent: { model, maxAttempts: 1 } } });
  await committing.say("hello");
  await reached;
  await db.query(`
    create sequence refusals;
    create function no_room() returns trigger language plpgsql as $$
    begin
      perform nextval('public.refusals') where new.gate = 'answer';
      raise disk_full;
    end $$;
    create trigger no_room before insert on yoke.messages for each row when (new.in_monologue)
      execute function no_room()`);
  held.resolve();
  await copying.say("hello");
  await until(() => db.one("select from refusals where last_value > 3"));
  t.same(await db.query("select from yoke.set_aside"), []);
  await db.query("drop trigger no_room on yoke.messages");
  await world.settled();
  for (const forum of [copying, committing]) t.same(await forum.texts(), ["hello", "re: hello"]);
});

t.test("a bug is reported as itself, and is not retried as a lost database", async (t) => {
  for (const bug of [new TypeError("x is not a function"), new Error("a check of our own failed")]) {
    t.notOk(isTransient(bug));
    const retried = retryTransient(() => Promise.reject(bug), AbortSignal.timeout(1000));
    await t.rejects(retried, bug);
  }

  const world = await createWorld(t);
  const bridge = { subscription: "replies", render: () => [], send() {} };
  const listen = () => bridge.missing();
  await t.rejects(world.worker({ bridges: { broken: { ...bridge, listen } } }), TypeError);
  const handle = () => Promise.reject(new Error("a check of the bridge's own failed"));
  const { url } = await serve(t, world, { bridges: { broken: { ...bridge, handle } } });
  t.equal((await fetch(`${url}/bridges/broken`, { method: "POST" })).status, 500);
});
