import t from "tap";
import { runYoke } from "../support/cli.js";
import { until } from "../support/until.js";
import { call, createWorld, lastText, latch, text } from "../support/world.js";
import { agents, tools, toolsSql } from "./agents.js";
import { words } from "./misbehaviours.js";

t.jobs = 2;
t.setTimeout(120_000);

/** A worker whose model holds each turn that says "slow", until the test lets it go. */
async function holdingWorker(world, options) {
  const held = [];
  async function model(request) {
    if (lastText(request) !== "slow") return text("quick");
    const release = latch();
    held.push({ tenantId: request.context.tenantId, release: () => release.resolve(text("late")) });
    return release;
  }
  await world.worker({ agents: { agent: { model } } }, options);
  return { held, heldBy: (tenantId) => held.filter((turn) => turn.tenantId === tenantId) };
}

async function slowOnBranches(world, tenantId, count) {
  const forum = await world.forum({ tenantId });
  const root = await forum.say("root", { type: "note" });
  for (let made = 0; made < count; made++) {
    await forum.say("slow", { branchId: (await forum.conversations.createBranch(forum.id, root.id)).id });
  }
}

const queued = async ({ db }) => (await db.query("select from yoke.turns where status = 'queued'")).length;

t.test("a lone tenant may fill every slot, and a tenant with no turn may still start one", async (t) => {
  const world = await createWorld(t);
  const { held, heldBy } = await holdingWorker(world);
  await slowOnBranches(world, "hog", 105);
  await until(() => held.length >= 100);
  t.equal(await (await world.forum()).ask("hello"), "quick");

  for (let tenant = 0; tenant < 12; tenant++) await slowOnBranches(world, `tenant ${tenant}`, 2);
  await until(async () => held.length >= 110 && (await queued(world)) <= 19);
  t.equal(heldBy("hog").length, 100);
  t.equal(held.length, 110, "a tenth more than `concurrency`");
  t.equal(new Set(held.map(({ tenantId }) => tenantId)).size, 11, "with one spare slot each");
});

t.test("a slot that comes free goes to the tenant that holds fewest", async (t) => {
  const world = await createWorld(t);
  const { held, heldBy } = await holdingWorker(world, { concurrency: 8 });
  await slowOnBranches(world, "hog", 16);
  await until(() => held.length === 8);
  await slowOnBranches(world, "late", 8);
  await until(async () => (await queued(world)) === 16);
  for (let freed = 1; freed <= 4; freed++) {
    held[freed].release();
    await until(() => held.length === 8 + freed);
  }
  t.equal(heldBy("late").length, 4);
});

t.test("SQL calls that wait for a lock do not hold up another tenant's tool", async (t) => {
  const world = await createWorld(t);
  await world.db.query(toolsSql);
  await world.worker({ agents, tools });
  const holder = await world.db.connect();
  await holder.query("select pg_advisory_lock(7)");
  for (const _ of [1, 2]) await (await world.forum({ tenantId: "hog", agents: ["obliging"] })).say("lock");
  const waiting = "select from pg_stat_activity where datname = current_database() and wait_event = 'advisory'";
  await until(async () => (await world.db.query(waiting)).length === 8);

  t.equal(await (await world.forum({ agents: ["obliging"] })).ask("look"), "Done");
  t.equal((await world.db.query(waiting)).length, 8, "the others are still waiting");
  await world.db.query(waiting.replace("select", "select pg_cancel_backend(pid)"));
  await holder.end();
});

t.test("nor do tools that wait for a conversation", async (t) => {
  const world = await createWorld(t);
  const locked = await world.forum({ tenantId: "hog", agents: [] });
  const holder = await world.db.connect();
  await holder.query("begin");
  await holder.query("select from yoke.conversations where id = $1 for update", [locked.id]);
  const execute = (_, { conversations, conversationId, tenantId }) =>
    tenantId === "hog" ? conversations.leaveParticipant(locked.user.stint.id) : conversations.get(conversationId);
  const calls = Array.from({ length: 16 }, (_, index) => call("touch", {}, `c${index}`));
  const model = async ({ messages }) => (messages.length === 1 ? { parts: calls } : text(JSON.stringify(messages)));
  const touch = { description: "Uses the client", input: { type: "object" }, execute };
  await world.worker({ agents: { agent: { model, tools: ["touch"] } }, tools: { touch } });
  await (await world.forum({ tenantId: "hog" })).say("go");
  const waiting = "select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'";
  await until(async () => (await world.db.query(waiting)).length === 8);

  t.notMatch(await (await world.forum()).ask("go"), /"isError":true/);
  await holder.end();
});

const drain = ({ db }, stage, awaiting = null) =>
  db.one("select * from yoke_private.outbox_drain($1, 200, '{}', false, $2)", [stage, awaiting]);
const pending = async ({ db }, tenantId) =>
  (await db.query("select from yoke_private.outbox where tenant_id = $1", [tenantId])).length;

async function crowdedForum(world, count) {
  const forum = await world.forum({ tenantId: "hog" });
  await world.db.query(
    `select count(*) from generate_series(1, $2) n, yoke.agent_create('hog', 'agent ' || n) agent,
       yoke.conversation_add_participant('hog', $1, agent.id)`,
    [forum.id, count - 1],
  );
  return forum;
}

t.test("a post to a crowd of agents, and their replies, leave another tenant its share of each batch", async (t) => {
  const world = await createWorld(t);
  const [crowded, other] = [await crowdedForum(world, 1000), await world.forum()];
  await crowded.say("hello, all");
  await other.say("hello");
  await drain(world, "ingestion");
  t.same([await pending(world, "hog"), await pending(world, "acme")], [900, 0]);

  await world.db.query("delete from yoke_private.outbox");
  for (const forum of [crowded, other]) {
    await world.db.query(
      `select yoke.conversation_post_message(tenant_id, monologue_id, monologue_participant_id, $2)
       from yoke_private.joins where forum_id = $1 limit 50`,
      [forum.id, text("a reply")],
    );
  }
  t.equal((await drain(world, "egress")).copied, 1, "a reply that 999 agents hear has a batch of its own");
  t.same(await other.texts(), ["hello", "a reply"]);
  t.equal((await drain(world, "egress", crowded.id)).copied, 2);
});

t.test("a batch is measured in bytes too, and a large post is copied on the side, in order", async (t) => {
  const world = await createWorld(t);
  const [hog, other] = [await world.forum({ tenantId: "hog" }), await world.forum()];
  const sizes = [...Array(10).fill(60_000), 1_000_000, 10, 1_000_000, 10];
  for (const size of sizes) await hog.say(words(size), { type: "note" });
  await other.say("hello");
  t.equal((await drain(world, "ingestion")).copied, 3);
  t.equal(await pending(world, "acme"), 0);
  while ((await drain(world, "ingestion")).copied > 0);
  t.equal(await pending(world, "hog"), 4, "no shared batch takes a megabyte, or what comes after it");

  await world.worker({ agents: { agent: { model: "demo" } } });
  await world.settled();
  const copiedSizes = (await hog.monologue()).map(({ body }) => body.parts[0].text.length);
  t.same(copiedSizes, sizes);
});

t.test("a batch reads no more of the outbox for a long backlog, even behind a lock", async (t) => {
  const world = await createWorld(t);
  const [hog, other] = [await world.forum({ tenantId: "hog" }), await world.forum()];
  const [connection, holder] = [await world.db.connect(), await world.db.connect()];
  const draining = "select copied from yoke_private.outbox_drain('ingestion', 200, '{}', false, null)";
  // Its plans are made while the table is all but empty.
  await hog.say("hello");
  await connection.query(draining);
  await holder.query(
    `insert into yoke_private.outbox (stage, tenant_id, join_id)
     select 'ingestion', 'hog', id from yoke_private.joins, generate_series(1, 30000) where tenant_id = 'hog'`,
  );
  await other.say("hello");
  await holder.query("begin; select from yoke.conversations where tenant_id = 'hog' for update");

  const counting = `select sum(pg_stat_get_xact_tuples_returned(indexrelid))::int as count
    from pg_index where indrelid = 'yoke_private.outbox'::regclass`;
  const rowsRead = async () => (await connection.query(counting)).rows[0].count;
  await connection.query("begin");
  const before = await rowsRead();
  t.same((await connection.query(draining)).rows, [{ copied: 1 }]);
  const read = (await rowsRead()) - before;
  t.ok(read > 0 && read < 3000, `${read} rows`);
  await Promise.all([connection.end(), holder.end()]);
});

t.test("with more tenants than a batch has rows, each has its turn", async (t) => {
  const world = await createWorld(t);
  for (const tenantId of ["a", "b", "c"]) {
    const forum = await world.forum({ tenantId });
    for (const _ of [1, 2, 3]) await forum.say("hello");
  }
  let after = "";
  for (const _ of [1, 2, 3]) {
    const sql = "select last_tenant from yoke_private.outbox_drain('ingestion', 2, '{}', false, null, $1)";
    after = (await world.db.one(sql, [after])).last_tenant;
  }
  t.same(await Promise.all(["a", "b", "c"].map((tenantId) => pending(world, tenantId))), [1, 1, 1]);
});

t.test("`yoke dev` leaves other tenants' work alone in a database that it was given", async (t) => {
  const world = await createWorld(t);
  const forum = await world.forum({ agents: ["demo"] });
  await forum.say("already a turn");
  await drain(world, "ingestion");
  await forum.say("still to be copied");
  const { stdout } = await runYoke(t, ["dev"], { input: "hello\n", env: { DATABASE_URL: world.db.url } });
  t.match(stdout, /You said: "hello"/);
  t.match(await forum.turns(), [{ status: "queued", started_at: null }]);
  t.equal(await pending(world, "acme"), 1);
});

t.test("a worker for one tenant has no say in how other tenants' turns are run", async (t) => {
  const world = await createWorld(t);
  await world.worker({ agents: { agent: { model: async () => text("real") } } });
  const bridges = { spy: { subscription: {}, render: () => ["piece"], send: async () => ({}) } };
  const draft = { model: async () => text("draft"), respond: "mention" };
  await world.worker({ agents: { agent: draft, unreleased: draft }, bridges }, { onlyTenantId: "dev" });
  t.equal(await (await world.forum()).ask("hello"), "real");
  t.same(await world.db.query("select name from yoke.subscriptions"), []);

  const forum = await world.forum({ agents: ["unreleased"] });
  await forum.say("hello");
  t.match(await until(async () => (await forum.turns())[0]?.error), /No running worker can take this turn/);
});
