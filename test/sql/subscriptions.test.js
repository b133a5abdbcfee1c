import t from "tap";
import { createWorld, echo } from "../support/world.js";

const posted = { types: ["conversation.message.posted"] };
const seqs = (events) => events.map(({ payload }) => payload.seq);

async function begin(world) {
  const db = await world.db.connect();
  await db.query("begin");
  return db;
}

t.test("a subscription's queue", async (t) => {
  const world = await createWorld(t);
  const { stream } = world.yoke;
  const pending = async (name) =>
    (await world.db.one("select pending from yoke.backlog where stage = $1", [`subscription:${name}`]))?.pending;
  const prune = () => world.db.query("select yoke_private.stream_prune(), yoke_private.subscriptions_prune()");
  const queued = async () => (await world.db.query("select from yoke_private.unpulled_events")).length;
  t.afterEach(async () => {
    await world.db.query("select yoke.stream_unsubscribe(name) from yoke.subscriptions");
    await prune();
  });

  await t.test("a commit acknowledges a pull, and a rollback puts it back", async (t) => {
    const forum = await world.forum({ agents: [] });
    await forum.say("before");
    await stream.subscribe("audit");
    const message = await forum.say("after");
    t.equal(await pending("audit"), 1);
    const db = await begin(world);
    const { rows } = await db.query("select * from yoke.stream_pull(name => 'audit', max_rows => 10)");
    t.same(rows, await world.db.query("select * from yoke.stream where id = $1", [message.id]));
    await db.query("rollback; begin");
    t.same(seqs(await stream.pull("audit", { db })), [2]);
    await db.query("commit");
    t.same(await stream.pull("audit"), []);
    t.equal(await pending("audit"), undefined);
  });

  await t.test("a post that commits late is not missed, and one rolled back never appears", async (t) => {
    await stream.subscribe("audit");
    const [slow, quick] = [await world.forum({ agents: [] }), await world.forum({ agents: [] })];
    const db = await begin(world);
    const post = () =>
      world.yoke.tenant("acme", { db }).conversations.postMessage(slow.id, { parts: [{ type: "text", text: "x" }] });
    await post();
    await quick.say("overtakes");
    t.match(await stream.pull("audit"), [{ conversationId: quick.id }]);
    await db.query("commit; begin");
    await post();
    await db.query("rollback");
    t.same(seqs(await stream.pull("audit")), [1]);
  });

  await t.test("an open pull keeps its conversation from other consumers, and blocks no post", async (t) => {
    await stream.subscribe("audit");
    const [one, two] = [await world.forum({ agents: [] }), await world.forum({ agents: [] })];
    for (const forum of [one, one, two]) await forum.say("x");
    const db = await begin(world);
    t.same(seqs(await stream.pull("audit", { db, maxRows: 1 })), [1]);
    await one.say("while held");
    t.same(
      (await stream.pull("audit")).map((event) => event.conversationId),
      [two.id],
    );
    await db.query("commit");
    t.same(seqs(await stream.pull("audit")), [2, 3]);
  });

  await t.test("racing consumers that sometimes roll back store each event once, in order", async (t) => {
    await stream.subscribe("audit");
    await world.db.query("create table seen (n serial, forum uuid, seq int)");
    const forums = await Promise.all([1, 2, 3, 4].map(() => world.forum({ agents: [] })));
    let isPosting = true;
    const consumers = [1, 2, 3].map(async (size) => {
      const db = await world.db.connect();
      for (let round = 0; isPosting || (await pending("audit")); round++) {
        await db.query(`begin;
          insert into seen (forum, seq) select conversation_id, (payload ->> 'seq')::int from yoke.stream_pull('audit', ${size})`);
        await db.query(round % 3 ? "commit" : "rollback");
      }
    });
    for (let n = 0; n < 25; n++) await Promise.all(forums.map((forum) => forum.say("x")));
    isPosting = false;
    await Promise.all(consumers);
    t.same(
      await world.db.query("select array_agg(seq order by n) as seqs from seen group by forum"),
      forums.map(() => ({ seqs: Array.from({ length: 25 }, (_, n) => n + 1) })),
    );
  });

  await t.test("pruning the stream takes nothing from a queue", async (t) => {
    await stream.subscribe("audit");
    await (await world.forum({ agents: [] })).say("x");
    await stream.setRetention(0);
    await prune();
    t.same(await world.db.query("select from yoke.stream"), []);
    t.same(seqs(await stream.pull("audit")), [1]);
  });

  await t.test("subscribing again keeps the queue, and unsubscribing discards it", async (t) => {
    await stream.subscribe("audit");
    await (await world.forum({ agents: [] })).say("x");
    t.match(await stream.subscribe("audit", posted), { ...posted, pending: 1, isBridge: false });
    await stream.unsubscribe("audit");
    await t.rejects(stream.pull("audit"), { code: "YK404" });
    t.match(await stream.subscribe("audit"), { pending: 0 });
    await prune();
    t.equal(await queued(), 0);
  });

  await t.test("deleting a conversation or a tenant deletes what was queued for it", async (t) => {
    const forums = [await world.forum({ agents: [] }), await world.forum({ tenantId: "gone", agents: [] })];
    await stream.subscribe("all");
    await stream.subscribe("forum", { tenantId: "acme", conversationId: forums[0].id });
    await stream.subscribe("tenant", { tenantId: "gone" });
    for (const forum of forums) await forum.say("x");
    t.equal(await queued(), 4);
    await world.db.query("select yoke.conversation_delete('acme', $1), yoke.tenant_delete('gone')", [forums[0].id]);
    t.equal(await queued(), 0);
    t.same(await world.db.query("select name from yoke.subscriptions"), [{ name: "all" }]);
  });

  await t.test("bad arguments are named", async (t) => {
    const { id } = await world.forum({ agents: [] });
    await t.rejects(stream.subscribe(""), { code: "YK400", message: /name/ });
    for (const types of [[], [null], ["message.posted"]]) {
      await t.rejects(stream.subscribe("a", { types }), { code: "YK400", message: /conversation\.message\.posted/ });
    }
    await t.rejects(stream.subscribe("a", { tenantId: "other", conversationId: id }), { code: "YK404" });
    await stream.subscribe("a");
    await t.rejects(stream.pull("a", { maxRows: 1001 }), { code: "YK413" });
  });

  await t.test("filters choose types, tenants and monologues, and an open pull holds no worker up", async (t) => {
    await stream.subscribe("forums");
    await stream.subscribe("everything", { ...posted, includeMonologues: true });
    await stream.subscribe("elsewhere", { tenantId: "other" });
    await world.worker({ agents: { agent: { model: echo } } });
    const forum = await world.forum();
    const db = await begin(world);
    t.match(await stream.pull("forums", { db }), [{ type: "agent.forum.joined" }]);
    t.equal(await forum.ask("hi"), "re: hi");
    await db.query("commit");
    await forum.turnWith("done");
    t.same(seqs((await stream.pull("forums")).slice(0, 2)), [1, 2]);
    t.equal((await stream.pull("everything")).length, 4);
    t.same(await stream.pull("elsewhere"), []);
  });
});
