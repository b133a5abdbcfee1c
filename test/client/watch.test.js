import t from "tap";
import { createClient, textOf } from "../../dist/index.js";
import { urlWith } from "../support/database.js";
import { nobody } from "../support/sql.js";
import { until } from "../support/until.js";
import { createWorld, text } from "../support/world.js";

t.setTimeout(180_000);
const world = await createWorld(t);
const { db, yoke } = world;
const people = () => world.forum({ agents: [] });
const watch = (forum, options, client = yoke) =>
  client.tenant("acme").conversations.watch(forum.id, { viewerActorId: forum.user.actor.id, ...options });
const nextText = async (messages) => textOf((await messages.next()).value.body);
const ended = { done: true, value: undefined };

function clientOf(t, options) {
  const client = createClient({ databaseUrl: db.url, ...options });
  t.teardown(() => client.close());
  return client;
}

t.test("watchers get each message once and in order, however posts and pages fall", async (t) => {
  const forum = await people();
  await Promise.all(Array.from({ length: 150 }, () => forum.say("before")));
  async function follow(afterSeq) {
    const seqs = [];
    for await (const { seq } of watch(forum, { afterSeq })) {
      seqs.push(seq);
      if (seq === 350) return seqs;
    }
  }
  const starts = [undefined, 50, 149, 150, 300];
  const following = Promise.all(starts.map(follow));
  const { conversations } = yoke.tenant("acme", { db: db.pool });
  for (let round = 0; round < 50; round++) {
    await Promise.all([
      forum.say("a"),
      forum.say("b"),
      ...["c", "d"].map((words) => conversations.postMessage(forum.id, text(words))),
    ]);
  }
  t.same(
    await following,
    starts.map((start = 0) => Array.from({ length: 350 - start }, (_, index) => start + index + 1)),
  );
});

t.test("a watch keeps to its timeline", async (t) => {
  const forum = await people();
  const { id: branchId } = await forum.conversations.createBranch(forum.id, (await forum.say("shared")).id);
  const [main, branch] = [watch(forum), watch(forum, { branchId })];
  t.same([await nextText(main), await nextText(branch)], ["shared", "shared"]);
  const next = Promise.all([nextText(main), nextText(branch)]);
  await forum.say("aside", { branchId });
  await forum.say("onward");
  await forum.say("aside again", { branchId });
  t.same([...(await next), await nextText(branch)], ["onward", "aside", "aside again"]);
  await Promise.all([main.return(), branch.return()]);
});

t.test("aborting ends a watch quietly, while it waits or within a page", async (t) => {
  const forum = await people();
  await Promise.all([forum.say("a"), forum.say("b")]);
  const controller = new AbortController();
  const { signal } = controller;
  const [reading, waiting] = [watch(forum, { signal }), watch(forum, { signal, afterSeq: 2 }).next()];
  await reading.next();
  controller.abort();
  t.same([await reading.next(), await waiting, await watch(forum, { signal }).next()], [ended, ended, ended]);
});

t.test("closing the client ends its watches", async (t) => {
  const forum = await people();
  await forum.say("a");
  const client = clientOf(t);
  const messages = watch(forum, {}, client);
  await messages.next();
  const waiting = messages.next();
  await client.close();
  t.same([await waiting, await watch(forum, {}, client).next()], [ended, ended]);
});

t.test("a watch that is not allowed says why, and disturbs no other", async (t) => {
  const forum = await people();
  await forum.say("a");
  const refused = [
    { viewerActorId: (await forum.conversations.createActor()).id },
    { viewerActorId: undefined },
    { viewerActorId: "?" },
    { branchId: nobody },
    { afterSeq: 0.5 },
  ];
  const outcomes = [...refused, {}].map((options) => nextText(watch(forum, options)).catch(({ code }) => code));
  t.same(await Promise.all(outcomes), ["YK403", "YK400", "YK400", "YK404", "YK400", "a"]);
  await t.rejects(yoke.tenant("rival").conversations.watch(forum.id, { viewerActorId: forum.user.actor.id }).next(), {
    code: "YK404",
  });
  await t.rejects(watch({ ...forum, id: undefined }).next(), { code: "YK400" });
  await t.rejects(watch(forum, {}, clientOf(t, { databaseUrl: urlWith(db.url, { pathname: "missing" }) })).next(), {
    code: "3D000",
  });
});

t.test("a watch ends with an error once its viewer has left, or its conversation is gone", async (t) => {
  const [left, deleted] = [await people(), await people()];
  const refusals = [];
  for (const [forum, code] of [
    [left, "YK403"],
    [deleted, "YK404"],
  ]) {
    await forum.say("a");
    const messages = watch(forum);
    await messages.next();
    refusals.push(t.rejects(messages.next(), { code }));
  }
  await left.conversations.leaveParticipant(left.user.stint.id);
  await left.say("not for the viewer", { authorParticipantId: null });
  await deleted.conversations.delete(deleted.id);
  await Promise.all(refusals);
});

t.test("a watch outlasts the loss of every connection, and listens again", async (t) => {
  const forum = await people();
  const named = (name) => urlWith(db.url, { search: `application_name=${name}` });
  const messages = watch(
    forum,
    {},
    clientOf(t, { databaseUrl: named("watch_pool"), listenUrl: named("watch_listener") }),
  );
  const listener = () =>
    db.one(
      "select pid from pg_stat_activity where datname = current_database() and application_name = 'watch_listener' and query ~ 'yoke_stream|NOTIFY'",
    );
  await forum.say("before");
  t.equal(await nextText(messages), "before");
  const { pid } = await until(listener);

  const next = nextText(messages);
  await db.query(
    "select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() and application_name like 'watch_%'",
  );
  await forum.say("during");
  t.equal(await next, "during");
  await until(async () => ((await listener())?.pid ?? pid) !== pid);
  await forum.say("after");
  t.equal(await nextText(messages), "after");
});

t.test("a watch finds posts that send no notification, and works with no listener at all", async (t) => {
  const forum = await people();
  const unheard = clientOf(t, { listenUrl: urlWith(db.url, { pathname: "missing" }) });
  const watches = [watch(forum), watch(forum, {}, unheard)];
  await forum.say("loud");
  await Promise.all(watches.map(nextText));
  const next = Promise.all(watches.map(nextText));
  const connection = await db.connect();
  await connection.query("set yoke.notify = off");
  await yoke.tenant("acme", { db: connection }).conversations.postMessage(forum.id, text("silent"));
  t.same(await next, ["silent", "silent"]);
});
