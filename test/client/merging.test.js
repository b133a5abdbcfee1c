import pg from "pg";
import t from "tap";
import { createClient } from "../../dist/index.js";
import { nobody, relation } from "../support/sql.js";
import { until } from "../support/until.js";
import { createWorld, text } from "../support/world.js";

t.setTimeout(180_000);
const world = await createWorld(t);
const { db, yoke } = world;
const people = () => world.forum({ agents: [] });
const numbers = (length) => Array.from({ length }, (_, index) => String(index));
const seqOrCode = (posts) =>
  Promise.all(
    posts.map((post) =>
      post.then(
        ({ seq }) => seq,
        ({ code }) => code,
      ),
    ),
  );

/** A client whose statements are counted. `after` runs before each one's result is handed over. */
function observedClient(t, { max = 8, after } = {}) {
  const pool = new pg.Pool({ connectionString: db.url, max });
  const seen = { statements: 0 };
  pool.on("connect", (connection) => {
    const send = connection.query.bind(connection);
    connection.query = async (config) => {
      seen.statements++;
      const result = await send(config);
      await after?.();
      return result;
    };
  });
  const client = createClient({ pool });
  t.teardown(() => client.close().then(() => pool.end()));
  const post = ({ id }, words, options) => client.tenant("acme").conversations.postMessage(id, text(words), options);
  return { seen, post };
}

async function inOpenTransaction(work) {
  const connection = await db.connect();
  await connection.query("begin");
  await work(yoke.tenant("acme", { db: connection }).conversations, connection);
  return () => connection.query("rollback");
}

t.test("concurrent posts share statements, and keep the order of the calls", async (t) => {
  const forums = [await people(), await people()];
  const { seen, post } = observedClient(t);
  const posted = await Promise.all(numbers(300).flatMap((words) => forums.map((forum) => post(forum, words))));
  t.ok(seen.statements < 30, `600 posts took ${seen.statements} statements`);
  t.same(
    posted.map(({ conversationId, seq }) => [conversationId, seq]),
    numbers(300).flatMap((_, index) => forums.map(({ id }) => [id, index + 1])),
  );
  for (const forum of forums) t.same(await forum.texts(), numbers(300));
});

t.test("one caller's invalid post fails nobody else's", async (t) => {
  const forum = await people();
  const outcomes = await seqOrCode([
    forum.say("a"),
    forum.say({ parts: [] }),
    forum.say("b"),
    forum.say("x", { branchId: "not a uuid" }),
    forum.say("x", { authorParticipantId: nobody }),
    yoke.tenant("rival").conversations.postMessage(forum.id, text("x")),
    forum.say("x".repeat(2 ** 20)),
    forum.say("c"),
  ]);
  t.same(outcomes, [1, "YK400", 2, "YK400", "YK404", "YK404", "YK413", 3]);
});

t.test("repeats of a clientMsgId in one batch give one message", async (t) => {
  const forum = await people();
  const say = (words, clientMsgId, options) => forum.say(text(words, { clientMsgId }), options);
  const outcomes = await seqOrCode([
    say("a", "1"),
    say("a", "1"),
    say("b", "2"),
    say("x", "1"),
    say("a", "1", { authorParticipantId: null }),
    say("a", "1"),
  ]);
  t.same(outcomes, [1, 1, 2, "YK409", 3, 1]);
});

for (const max of [1, 8]) {
  t.test(`posts to held conversations wait in order, and hold up nobody on a pool of ${max}`, async (t) => {
    const [free, ...held] = await Promise.all(numbers(11).map(people));
    const release = await inOpenTransaction(async (conversations) => {
      for (const { id } of held) await conversations.postMessage(id, text("undone"));
    });
    const { post } = observedClient(t, { max });
    const waiting = [];
    for (const words of numbers(5)) {
      waiting.push(...held.map((forum) => post(forum, words)));
      await post(free, words);
    }
    t.same(await held[0].texts(), []);
    await release();
    await Promise.all([...waiting, ...held.map((forum) => post(forum, "5"))]);
    for (const forum of held) t.same(await forum.texts(), numbers(6));
  });
}

t.test("a post that waits for its mirror's source is not overtaken, and sends nobody else round again", async (t) => {
  const [source, mirroring, free] = [await people(), await people(), await people()];
  const original = await source.say("x");
  const release = await inOpenTransaction((conversations) => conversations.eraseMessage(original.id));
  const results = [];
  const { seen, post } = observedClient(t, { after: () => results.push(seen.statements) });
  const waiting = [post(mirroring, "0", { relations: relation("mirror", original) }), post(mirroring, "1")];
  await Promise.all([post(free, "a"), post(free, "b")]);
  t.equal(results[0], 1, "the first statement succeeds");
  await release();
  await Promise.all(waiting);
  t.same(await mirroring.texts(), numbers(2));
});

t.test("order survives a batch that is split while its conversation comes free", async (t) => {
  const forum = await people();
  const release = await inOpenTransaction((conversations) => conversations.postMessage(forum.id, text("undone")));
  const { post } = observedClient(t, { after: release });
  t.same(await seqOrCode([post(forum, "0"), post(forum, "x", { branchId: "?" }), post(forum, "1")]), [1, "YK400", 2]);
});

t.test("posts wait out a lock on a whole table, as building an index takes, in order", async (t) => {
  const forum = await people();
  const release = await inOpenTransaction((_, connection) => connection.query("lock yoke.messages in share mode"));
  const { seen, post } = observedClient(t);
  const waiting = numbers(8).map((words) => post(forum, words));
  await until(() => seen.statements > 2);
  await release();
  await Promise.all(waiting);
  t.same(await forum.texts(), numbers(8));
});

t.test("several clients and plain SQL all get their turn in one busy conversation", async (t) => {
  const forum = await people();
  let isBusy = true;
  const rivals = numbers(3).map(async () => {
    const { conversations } = yoke.tenant("acme", { db: await db.connect() });
    while (isBusy) await conversations.postMessage(forum.id, text("noise"));
  });
  const runs = await Promise.all(
    numbers(3).map(async () => {
      const { post } = observedClient(t);
      const seqs = [];
      for (let burst = 0; burst < 5; burst++)
        seqs.push(...(await seqOrCode(numbers(10).map((words) => post(forum, words)))));
      return seqs;
    }),
  );
  isBusy = false;
  await Promise.all(rivals);
  for (const seqs of runs)
    t.same(
      seqs,
      seqs.toSorted((a, b) => a - b),
    );
  t.equal(new Set(runs.flat()).size, 150);
});
