import t from "tap";
import { createClient } from "../../dist/index.js";
import { seeded } from "../chaos/random.js";
import { createStore, relation, rowsHolding, sqlApi, text } from "../support/sql.js";
import { until } from "../support/until.js";
import { createWorld, echo } from "../support/world.js";

const store = await createStore(t);
const { db, begin } = store;
const remove = (api, { id }) => api.one("conversation_delete", { conversation_id: id });
const erase = (api, { id }) => api.one("conversation_erase_message", { message_id: id });
const mirror = (poster, source, body = "secret") => poster.post(body, { relations: relation("mirror", source) });
const finish = (side, work) => work.then(side.commit);

/** Two forums, in the order of their locks. */
const pair = async () => [await store.forum(), await store.forum()].sort((a, b) => (a.id < b.id ? -1 : 1));

t.test("two deletes of forums that mirror each other both succeed", async (t) => {
  const [a, b] = await pair();
  await mirror(b, await a.post("secret"));
  await mirror(a, await b.post("secret"));
  const [gate, one, other] = [await begin(), await begin(), await begin()];
  await gate.as(a.stint).post("holds a");
  await gate.as(b.stint).post("holds b");
  const deletes = [finish(one, remove(one, a)), finish(other, remove(other, b))];
  await Promise.all([one.blocked(), other.blocked()]);
  await gate.commit();
  await Promise.all(deletes);
  t.same(await rowsHolding(db, "secret"), {});
});

t.test("an erasure gives way to a transaction that mirrors its message and then posts to its forum", async (t) => {
  const [a, b] = await pair();
  const source = await b.post("secret");
  const [app, eraser] = [await begin(), await begin()];
  await mirror(app.as(a.stint), source);
  const erased = finish(eraser, erase(eraser, source));
  await eraser.blocked();
  await app.as(b.stint).post("mirrored");
  await app.commit();
  await erased;
  t.same(await rowsHolding(db, "secret"), {});
});

t.test("an erasure gives way to a transaction that has posted its file and then mirrors it", async (t) => {
  const [a, b] = await pair();
  const withFile = { parts: [{ type: "image", blobId: (await store.blob("photo")).id }] };
  const source = await a.post({ parts: [...withFile.parts, ...text("secret").parts] });
  const [app, eraser] = [await begin(), await begin()];
  await app.as(b.stint).post(withFile);
  const erased = finish(eraser, erase(eraser, source));
  await eraser.blocked();
  await mirror(app.as(b.stint), source);
  await app.commit();
  await erased;
  t.same(await rowsHolding(db, "secret"), {});
});

t.test("a delete gives way to a subscriber that has pulled its events and then posts", async (t) => {
  await db.query("select yoke.stream_subscribe('crm')");
  const forum = await store.forum();
  await forum.post("secret");
  const [subscriber, deleter] = [await begin(), await begin()];
  await subscriber.connection.query("select yoke.stream_pull('crm')");
  const deleted = finish(deleter, remove(deleter, forum));
  await deleter.blocked();
  await subscriber.as(forum.stint).post("noted");
  await subscriber.commit();
  await deleted;
  t.same(await rowsHolding(db, forum.id), {});
  await db.query("select yoke.stream_unsubscribe('crm')");
});

t.test("tenant_delete during a join takes the new forum too, and a join during it is told why", async (t) => {
  const join = async (side, tenant, actor) => {
    const api = sqlApi(side.connection, tenant);
    return api.add((await api.one("conversation_create")).id, actor.id);
  };
  const actor = await sqlApi(db.pool, "leaving").one("agent_create", { name: "agent" });
  const [joiner, deleter] = [await begin(), await begin()];
  await join(joiner, "leaving", actor);
  const deleted = finish(deleter, sqlApi(deleter.connection, "leaving").one("tenant_delete"));
  await deleter.blocked();
  await joiner.commit();
  await deleted;
  t.same(await rowsHolding(db, "leaving"), {});

  const late = await sqlApi(db.pool, "left").one("conversation_create_actor");
  const [first, second] = [await begin(), await begin()];
  await sqlApi(first.connection, "left").one("tenant_delete");
  const refused = t.rejects(join(second, "left", late), { code: "YK404" });
  await second.blocked();
  await first.commit();
  await refused;
  await second.rollback();
});

t.test("tenant_delete gives way to a join that has begun since it deleted the actor", async (t) => {
  const api = sqlApi(db.pool, "going");
  const actor = await api.one("conversation_create_actor");
  await api.blob("last to go");
  await db.query(`
    create sequence reached;
    create sequence released;
    create function pause() returns trigger language plpgsql as $$
    begin
      perform nextval('public.reached');
      while not (select is_called from public.released) loop perform pg_sleep(0.01); end loop;
      return old;
    end $$;
    create trigger pause before delete on yoke.blobs for each row
      when (old.tenant_id = 'going') execute function pause()`);
  const deleted = api.one("tenant_delete");
  await until(() => db.one("select from reached where is_called"));
  const { id } = await api.one("conversation_create");
  const joiner = await begin();
  const joined = finish(joiner, sqlApi(joiner.connection, "going").add(id, actor.id));
  await joiner.blocked();
  await db.query("select nextval('released')");
  await Promise.all([joined, deleted]);
  t.same(await rowsHolding(db, "going"), {});
});

t.test("a removal keeps to the caller's lock_timeout, and leaves it as it was", async (t) => {
  const forum = await store.forum();
  const [holder, deleter] = [await begin(), await begin()];
  await holder.as(forum.stint).post("held");
  await deleter.connection.query("set local lock_timeout = '200ms'; savepoint before");
  await t.rejects(remove(deleter, forum), { code: "55P03" });
  await holder.commit();
  await deleter.connection.query("rollback to before");
  await remove(deleter, forum);
  t.same((await deleter.connection.query("show lock_timeout")).rows, [{ lock_timeout: "200ms" }]);
  await deleter.commit();
});

for (const isolation of ["repeatable read", "serializable"]) {
  t.test(`under ${isolation}, a removal that could miss a later mirror is refused`, async (t) => {
    const [a, b] = await pair();
    const source = await a.post("hidden");
    const removals = [(side) => erase(side, source), (side) => remove(side, a), (side) => side.one("tenant_delete")];
    for (const removal of removals) {
      const side = await begin(isolation);
      await mirror(b, source, "hidden");
      await t.rejects(removal(side), { code: "YK400", message: /READ COMMITTED/ });
      await side.rollback();
    }

    const late = await begin(isolation);
    const level = isolation.replace(" ", "\\ ");
    const yoke = createClient({
      databaseUrl: `${db.url}?options=${encodeURIComponent(`-c default_transaction_isolation=${level}`)}`,
    });
    t.teardown(() => yoke.close());
    await yoke.tenant("acme").conversations.eraseMessage(source.id);
    await t.rejects(mirror(late.as(b.stint), source, "hidden"), { code: "40001" }, "nor can an old snapshot mirror it");
    await late.rollback();
    t.same(await rowsHolding(db, "hidden"), {}, "the client's own pool erases whatever the default is");
  });
}

t.test("removals, posts, mirrors, joins, branches and a worker, all at once, meet no deadlock", async (t) => {
  const world = await createWorld(t);
  await world.worker({ agents: { agent: { model: echo } } });
  const api = sqlApi(world.db.pool);
  const [forums, messages, unexpected] = [[], [], []];
  const counts = {};
  const recent = (random, list) => random.pick(list.slice(-5));
  const actions = {
    async open() {
      const forum = await api.forum();
      forums.push(forum);
      await api.addAgent(forum.id);
    },
    post: async (random) => messages.push(await recent(random, forums).post("hello")),
    mirror: async (random) => messages.push(await mirror(recent(random, forums), recent(random, messages), "copy")),
    branch: (random) => {
      const { id, conversation_id } = recent(random, messages);
      return api.one("conversation_create_branch", { conversation_id, forked_from_message_id: id });
    },
    erase: (random) => erase(api, recent(random, messages)),
    delete: (random) => remove(api, recent(random, forums)),
    deleteTenant: () => api.one("tenant_delete"),
  };
  const weights = { open: 12, post: 20, mirror: 30, branch: 5, erase: 10, delete: 6, deleteTenant: 1 };
  const names = Object.entries(weights).flatMap(([name, weight]) => Array(weight).fill(name));
  await actions.open();
  messages.push(await forums[0].post("hello"));

  await Promise.all(
    Array.from({ length: 6 }, async (_, index) => {
      const random = seeded(1, `connection ${index}`);
      for (let step = 0; step < 80; step++) {
        const name = random.pick(names);
        await actions[name](random).then(
          () => Object.assign(counts, { [name]: (counts[name] ?? 0) + 1 }),
          ({ code, message }) => /^YK40[49]$/.test(code) || unexpected.push(`${name}: ${code} ${message}`),
        );
      }
    }),
  );
  t.same(unexpected, []);
  t.ok(counts.mirror > 0 && counts.erase > 0 && counts.delete > 0, JSON.stringify(counts));
  const survivors = `select from yoke.messages m where m.body = $1 and not m.in_monologue and not exists (
    select from yoke.message_relations r join yoke.messages source on source.id = r.target_message_id
    where r.message_id = m.id and source.erased_at is null)`;
  t.same(await world.db.query(survivors, [text("copy")]), [], "no mirror outlives its source");
  await api.one("tenant_delete");
  t.same(await rowsHolding(world.db, "acme"), {});
});
