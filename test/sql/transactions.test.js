import t from "tap";
import { createStore, rowsHolding, text } from "../support/sql.js";
import { until } from "../support/until.js";

t.setTimeout(180_000);
const store = await createStore(t);
const { db, begin } = store;
const queued = async ({ id }) =>
  (await db.query("select gate from yoke_private.outbox where message_id = $1", [id])).map(({ gate }) => gate);

/** Runs `first` in an open transaction, and commits it once `second` is waiting for it. Gives both outcomes. */
async function race(first, second, isolation) {
  const [early, late] = [await begin(), await begin(isolation)];
  const earlyResult = await first(early);
  const lateResult = second(late).catch((error) => error);
  await late.blocked();
  await early.commit();
  const results = [earlyResult, await lateResult];
  await late.commit();
  return results;
}

t.test("a committed post notifies with its type, conversation and seq, and nothing else", async (t) => {
  const ada = await store.forum();
  const listener = await db.connect();
  const heard = [];
  listener.on("notification", ({ payload }) => heard.push(JSON.parse(payload)));
  await listener.query("listen yoke_stream");

  const undone = await begin();
  await undone.as(ada.stint).post("undone");
  await undone.rollback();
  const body = text("語".repeat(3000), { clientMsgId: "1" });
  const posted = await ada.post(body);
  await ada.post(body);
  await store.addAgent(ada.id);
  await until(() => heard.length >= 2);
  t.equal(posted.body.parts[0].text, "語".repeat(3000));
  t.strictSame(heard, [
    { type: "conversation.message.posted", conversationId: ada.id, seq: 1 },
    { type: "agent.forum.joined", conversationId: ada.id, seq: null },
  ]);
  t.match(await db.one("select * from yoke.stream where conversation_id = $1 order by id", [ada.id]), {
    tenant_id: "acme",
    id: posted.id,
    payload: { seq: 1 },
  });
});

t.test("a post that is rolled back leaves no trace and no gap", async (t) => {
  const ada = await store.forum();
  await store.addAgent(ada.id);
  const [undone, next] = [await begin(), await begin()];
  const lost = await undone.as(ada.stint).post(text("lost", { clientMsgId: "1" }));
  const kept = next.as(ada.stint).post(text("kept", { clientMsgId: "1" }));
  await next.blocked();
  await undone.rollback();
  t.equal((await kept).seq, 1);
  await next.commit();
  t.same(await rowsHolding(db, lost.id), {});
});

t.test("seq and created_at follow commit order, not the order in which transactions began", async (t) => {
  const ada = await store.forum();
  const older = await begin();
  await ada.post("first");
  await older.as(ada.stint).post("second");
  await older.commit();
  await db.query("update yoke.conversations set last_message_at = now() + '1 hour' where id = $1", [ada.id]);
  await Promise.all(Array.from({ length: 40 }, () => ada.post("while the clock is behind")));
  const rows = await db.query(
    "select seq, rank() over (order by created_at)::integer from yoke.messages where conversation_id = $1 order by seq",
    [ada.id],
  );
  t.same(
    rows,
    Array.from({ length: 42 }, (_, index) => ({ seq: index + 1, rank: index + 1 })),
  );
});

t.test("a clientMsgId sent twice at once is stored once", async (t) => {
  const { stint } = await store.forum();
  const post = (tx) => tx.as(stint).post(text("hi", { clientMsgId: "1" }));
  const [first, second] = await race(post, post);
  t.same(second, first);
});

t.test("a post that races an agent's join reaches it once, as input or as history", async (t) => {
  const [one, other] = [await store.forum(), await store.forum()];
  await store.one("agent_create", { name: "agent" });
  const [, after] = await race(
    (tx) => tx.addAgent(one.id),
    (tx) => tx.as(one.stint).post("x"),
  );
  t.same(await queued(after), [null]);
  const [before] = await race(
    (tx) => tx.as(other.stint).post("x"),
    (tx) => tx.addAgent(other.id),
  );
  t.same(await queued(before), ["history"]);
});

t.test("a post that races its author's leaving is either before it or refused", async (t) => {
  const [one, other] = [await store.forum(), await store.forum()];
  const [, refusal] = await race(
    (tx) => tx.as(one.stint).leave(),
    (tx) => tx.as(one.stint).post("x"),
  );
  t.match(refusal, { code: "YK403", message: /has left/ });
  const [posted, left] = await race(
    (tx) => tx.as(other.stint).post("x"),
    (tx) => tx.as(other.stint).leave(),
  );
  t.ok(posted.created_at <= left.left_at);
});

t.test("a post that races an agent's leaving is not queued for it", async (t) => {
  const ada = await store.forum();
  const agent = await store.addAgent(ada.id);
  const [, posted] = await race(
    (tx) => tx.as(agent.stint).leave(),
    (tx) => tx.as(ada.stint).post("x"),
  );
  t.same(await queued(posted), []);
});

t.test("a call that races the deletion of its conversation is told that it is gone", async (t) => {
  for (const act of [
    (tx, ada) => tx.as(ada.stint).post("x"),
    (tx, ada) => tx.addAgent(ada.id),
    (tx, ada) => tx.as(ada.stint).leave(),
    (tx, ada, fork) => tx.as(ada.stint).branch(fork),
  ]) {
    const ada = await store.forum();
    const fork = await ada.post("x");
    const [, refusal] = await race(
      (tx) => tx.one("conversation_delete", { conversation_id: ada.id }),
      (tx) => act(tx, ada, fork),
    );
    t.match(refusal, { code: "YK404" });
  }
});

t.test("under REPEATABLE READ, a snapshot that misses a post, a join or a leave fails with 40001", async (t) => {
  const post = (tx, ada) => tx.as(ada.stint).post("x");
  const join = (tx, ada) => tx.addAgent(ada.id);
  const leave = (tx, ada) => tx.as(ada.stint).leave();
  for (const [first, second] of [
    [post, post],
    [join, post],
    [leave, post],
    [post, join],
  ]) {
    const ada = await store.forum();
    const [, failure] = await race(
      (tx) => first(tx, ada),
      (tx) => second(tx, ada),
      "repeatable read",
    );
    t.match(failure, { code: "40001" }, `${second.name} after ${first.name}`);
  }
});

t.test("an open transaction holds up only the conversation that it posted to", async (t) => {
  const { id } = await store.one("conversation_create", { key: "held" });
  const ada = await store.join(id, "Ada");
  const fork = await ada.post("x");
  const [open, other] = [await begin(), await begin()];
  await open.as(ada.stint).post("x");
  await other.connection.query("set local lock_timeout = '2s'");
  t.equal((await (await other.forum()).post("x")).seq, 1);
  t.equal((await other.one("conversation_create", { key: "held" })).id, id);
  t.equal((await other.as(ada.stint).list()).length, 1);
  await t.resolves(other.as(ada.stint).branch(fork));
  await Promise.all([open.rollback(), other.rollback()]);
});

t.test("an app's foreign key neither blocks posts and joins nor is blocked by them", async (t) => {
  await db.query(
    "create table tickets (forum uuid, tenant text, foreign key (forum, tenant) references yoke.conversations)",
  );
  const ada = await store.forum();
  const [ticketing, posting] = [await begin(), await begin()];
  for (const { connection } of [ticketing, posting]) await connection.query("set local lock_timeout = '2s'");
  const refer = () => ticketing.connection.query("insert into tickets values ($1, 'acme')", [ada.id]);
  await refer();
  await t.resolves(posting.as(ada.stint).post("x"));
  await t.resolves(posting.addAgent(ada.id));
  await t.resolves(refer());
  await Promise.all([ticketing.rollback(), posting.rollback()]);
});

t.test("a batch refuses each bad post alone, and defers a held conversation's in order", async (t) => {
  const [free, held] = [await store.forum(), await store.forum()];
  const open = await begin();
  await open.as(held.stint).post("x");
  const entry = ({ id }, body = text("x")) => ({ tenantId: "acme", conversationId: id, body });
  const send = (posts) =>
    db.query("select error_code, (message).seq from yoke.conversation_post_messages($1) order by item", [
      JSON.stringify(posts),
    ]);
  const outcomes = await send([
    entry(free),
    entry(held),
    entry(free, {}),
    { ...entry(free), tenantId: "rival" },
    entry(free),
  ]);
  t.same(
    outcomes.map(({ error_code, seq }) => error_code ?? seq),
    [1, "55P03", "YK400", "YK404", 2],
  );
  await open.rollback();
  t.equal((await send(Array(1000).fill(entry(held)))).at(-1).seq, 1000);
  await t.rejects(send(Array(1001).fill(entry(held))), { code: "YK413" });
  await t.rejects(db.query("select yoke.conversation_poll_messages('{}')"), {
    code: "YK400",
    message: "reads must be an array",
  });
});
