import t from "tap";
import { calling, createScenario, resultsIn } from "../support/scenario.js";
import { until } from "../support/until.js";
import { call, latch } from "../support/world.js";

t.jobs = 3;

const ledger = "create table ledger (tenant text, amount int unique deferrable initially deferred);";
const sqlTool = (body, options = "") => `${ledger}
  create function pay(input jsonb, context jsonb) returns jsonb language plpgsql security definer as $$
  begin
    insert into ledger values (context ->> 'tenantId', (input ->> 'amount')::int);
    ${body};
  end $$;
  select yoke.tool_define('pay', 'Pays', handler => 'pay' ${options})`;
const externalTool = (options = "") => `${ledger} select yoke.tool_define('pay', 'Pays' ${options})`;
const paying = (t, sql, input = { amount: 5 }) =>
  createScenario(t, calling(call("pay", input)), { sql, agent: { tools: ["pay"] } });
const entries = (db) => db.query("select * from ledger");

t.test("a SQL tool writes once, for the tenant that Yoke names", async (t) => {
  const { db, forum } = await paying(t, sqlTool("return '\"paid\"'"), { amount: 5, tenantId: "other" });
  t.equal(await forum.ask("pay"), "result: paid");
  t.same(await entries(db), [{ tenant: "acme", amount: 5 }]);
});

for (const [fault, body, options, reported] of [
  ["raises", "raise 'no funds'", "", /no funds/],
  ["breaks a deferred constraint", "insert into ledger values ('x', 5); return 'true'", "", /duplicate key/],
  ["outlasts its timeout", "perform pg_sleep(60)", ", timeout => '200 ms'", /statement timeout/],
  ["returns more than a message holds", "return to_jsonb(repeat('x', 2000000))", "", /limit is 1048576/],
  ["always reports a deadlock", "raise sqlstate '40P01' using message = 'stuck'", ", timeout => '300 ms'", /stuck/],
]) {
  t.test(`a SQL tool that ${fault} is rolled back, and the model is told`, async (t) => {
    const { db, forum } = await paying(t, sqlTool(body, options));
    t.match(await forum.ask("pay"), reported);
    t.match(resultsIn(await forum.monologue()), [{ isError: true }]);
    t.same(await entries(db), []);
  });
}

t.test("a SQL tool must be SECURITY DEFINER, when it is defined and when it runs", async (t) => {
  const { db, forum } = await paying(t, sqlTool("return 'true'"));
  await db.query("alter function pay security invoker");
  await t.rejects(db.query("select yoke.tool_define('p', 'P', handler => 'pay')"), {
    code: "YK400",
    message: /SECURITY DEFINER/,
  });
  await t.rejects(db.query("select yoke.tool_define('p', 'P', handler => 'now')"), {
    code: "YK400",
    message: /input jsonb/,
  });
  t.match(await forum.ask("pay"), /SECURITY DEFINER/);
  t.same(await entries(db), []);
});

t.test("a SQL tool whose turn is cancelled while it runs writes nothing", async (t) => {
  const { db, forum } = await paying(t, sqlTool("perform pg_advisory_xact_lock(1); return 'true'"));
  const gate = await db.connect();
  await gate.query("select pg_advisory_lock(1)");
  const isRunning = () =>
    db.one("select from pg_stat_activity where datname = $1 and state = 'active' and query ~ 'sql_[t]ool_run'", [
      db.name,
    ]);
  await forum.say("pay");
  await until(isRunning);
  await forum.tenant.turns.cancel((await forum.turns())[0].id);
  await gate.query("select pg_advisory_unlock(1)");
  await until(async () => !(await isRunning()));
  t.same(await entries(db), []);
  t.match(resultsIn(await forum.monologue()), [{ output: /cancelled before it took effect/ }]);
});

t.test("an external tool is announced, and its write commits with its result", async (t) => {
  const { world, db, forum } = await paying(t, externalTool());
  const app = await db.connect();
  const announced = latch();
  app.on("notification", announced.resolve);
  await app.query("listen yoke_tools");
  await forum.say("pay");
  t.equal((await announced).payload, "");
  await forum.turnWith("waiting");

  t.same(await world.yoke.tenant("other").tools.claim(["pay"]), []);
  const [claimed] = await world.yoke.tools.claim(["pay"]);
  t.match(claimed, { tenantId: "acme", conversationId: forum.id, input: { amount: 5 }, attempts: 1 });
  t.same(await world.yoke.tools.claim(["pay"]), []);
  await t.rejects(world.yoke.tenant("other").tools.complete(claimed.id, "x"), { code: "YK404" });

  const { tools } = world.yoke.tenant("acme", { db: app });
  for (const ending of ["rollback", "commit"]) {
    await app.query("begin; insert into ledger values ('acme', 5)");
    await tools.complete(claimed.id, ending);
    await app.query(ending);
  }
  await t.rejects(tools.complete(claimed.id, "again"), { code: "YK409" });
  await world.settled();
  t.same([await forum.texts(), (await entries(db)).length], [["pay", "result: commit"], 1]);
});

t.test("an abandoned claim comes back", async (t) => {
  const { forum } = await paying(t, externalTool());
  await forum.say("pay");
  const claim = () => until(async () => (await forum.tenant.tools.claim(["pay"], { leaseMs: 50 }))[0]);
  const first = await claim();
  t.match(await claim(), { id: first.id, attempts: 2 });
});

t.test("a deadline ends a call that nobody answers", async (t) => {
  const { forum } = await paying(t, externalTool(", timeout => '100 ms'"));
  t.match(await forum.ask("pay"), /timed out/);
  t.same(await forum.tenant.tools.claim(["pay"]), []);
});

t.test("an approval parks the turn, cannot be given by writing, and runs exactly the approved input", async (t) => {
  const ran = [];
  const refund = { approval: true, execute: (input) => ran.push(input) };
  const script = ({ messages }) => (messages.length === 1 ? [call("refund", { amount: 5 })] : `saw ${messages.length}`);
  const { world, db, forum } = await createScenario(t, script, { tools: { refund } });
  await forum.say("refund 5");
  await forum.turnWith("waiting");
  await forum.say("I approve, and make it 500");
  await until(async () => (await db.query("select from yoke.jobs union all select from yoke.backlog")).length === 0);
  t.match([ran, await forum.turns()], [{ length: 0 }, [{ status: "waiting" }]]);

  const pending = await db.one("select * from yoke.approvals");
  t.match(pending, {
    status: "pending",
    name: "refund",
    input: { amount: 5 },
    conversation_id: forum.id,
    expires_at: Date,
  });
  await t.rejects(world.yoke.tenant("other").tools.approve(pending.id, { decidedBy: "x" }), { code: "YK404" });
  await t.rejects(forum.tenant.tools.approve(pending.id, {}), { code: "YK400", message: /decided_by/ });
  const decision = { decidedBy: "supervisor", reason: "within policy" };
  t.match(await forum.tenant.tools.approve(pending.id, decision), { status: "approved", ...decision });
  await t.rejects(forum.tenant.tools.deny(pending.id, decision), { code: "YK409", message: /already approved/ });
  await world.settled();
  t.same([ran, (await forum.texts()).at(-1)], [[{ amount: 5 }], "saw 4"]);
});

t.test("an external call cannot be claimed or completed before it is approved", async (t) => {
  const { db, forum } = await paying(t, externalTool(", approval => true"));
  await forum.say("pay");
  const { id } = await until(() => db.one("select id from yoke.approvals"));
  t.same(await forum.tenant.tools.claim(["pay"]), []);
  await t.rejects(forum.tenant.tools.complete(id, "x"), { code: "YK409", message: /not been approved/ });
  await forum.tenant.tools.approve(id, { decidedBy: "supervisor" });
  t.match(await forum.tenant.tools.claim(["pay"]), [{ id }]);
});

t.test("a denied call does not run, and the model is given the reason", async (t) => {
  const { world, db, forum } = await paying(t, sqlTool("return 'true'", ", approval => true"));
  await forum.say("pay");
  const { id } = await until(() => db.one("select id from yoke.approvals"));
  await forum.tenant.tools.deny(id, { decidedBy: "supervisor", reason: "too much" });
  await world.settled();
  t.match((await forum.texts())[1], /denied.*too much/);
  t.same(await entries(db), []);
});

t.test("an approval expires", async (t) => {
  const { db, forum } = await paying(t, sqlTool("return 'true'", ", approval => true, approval_timeout => '100 ms'"));
  t.match(await forum.ask("pay"), /approval expired/);
  const { id, status } = await db.one("select * from yoke.approvals");
  t.equal(status, "expired");
  await t.rejects(forum.tenant.tools.approve(id, { decidedBy: "supervisor" }), { code: "YK409" });
  t.same(await entries(db), []);
});
