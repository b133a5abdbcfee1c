import t from "tap";
import { createStore, nobody, relation, sqlApi, text } from "../support/sql.js";

t.setTimeout(180_000);
const store = await createStore(t);
const { db, one, many, begin } = store;
const rival = sqlApi(db.pool, "rival");
const seqs = (messages) => messages.map(({ seq }) => seq);
const texts = (messages) => messages.map(({ body }) => body.parts[0].text);
const events = (id, type) => db.query("select * from yoke.stream where conversation_id = $1 and type = $2", [id, type]);

for (const [name, arg] of [
  ["conversation_create", "key"],
  ["conversation_create_actor", "key"],
  ["agent_create", "name"],
]) {
  t.test(`${name} gives one row for each ${arg} and tenant, even in a race`, async (t) => {
    const first = await one(name, { [arg]: "general" });
    t.same(await one(name, { [arg]: "general" }), first);
    t.not((await rival.one(name, { [arg]: "general" })).id, first.id);

    for (const ending of ["commit", "rollback"]) {
      const [early, late] = [await begin(), await begin()];
      const created = await early.one(name, { [arg]: ending });
      const waiting = late.many(name, { [arg]: ending });
      await late.blocked();
      await early[ending]();
      const rows = await waiting;
      await late.commit();
      t.equal(rows.length, 1);
      t.equal(rows[0].id === created.id, ending === "commit", `after a ${ending}`);
    }
  });

  t.test(`${name} takes names of 255 bytes, and no more`, async (t) => {
    const longest = "語".repeat(85);
    t.equal((await one(name, { tenant_id: longest, [arg]: longest })).tenant_id, longest);
    for (const key of ["tenant_id", arg]) {
      const create = (value) => one(name, { [arg]: "a", [key]: value });
      await t.rejects(create(`${longest}a`), { code: "YK413", message: `${key} is 256 bytes long; the limit is 255` });
      await t.rejects(create(""), { code: "YK400", message: `${key} must not be empty` });
    }
    await t.rejects(one(name, { tenant_id: null, [arg]: "a" }), { code: "YK400" });
  });
}

t.test("without a key each creation is new, with its metadata and a later id", async (t) => {
  for (const name of ["conversation_create", "conversation_create_actor"]) {
    const [first, second] = [await one(name), await one(name, { metadata: { name: "B" } })];
    t.same([first.metadata, second.metadata], [{}, { name: "B" }]);
    t.ok(first.id < second.id);
    t.match(first.id, /^.{14}7...-[89ab]/, "a version 7 uuid");
    await t.rejects(one(name, { metadata: [] }), { code: "YK400", message: "metadata must be an object" });
  }
});

t.test("an agent's name is apart from keys; a config replaces the stored one, and null keeps it", async (t) => {
  const person = await one("conversation_create_actor", { key: "support" });
  const agent = await one("agent_create", { name: "support", config: { maxSteps: 1, model: "demo" } });
  t.not(agent.id, person.id);
  t.equal(agent.metadata.name, "support");
  const stored = async () =>
    (await db.one("select config from yoke.actor_instances where actor_id = $1", [agent.id])).config;
  await one("agent_create", { name: "support", config: { maxSteps: 2 } });
  t.strictSame(await stored(), { maxSteps: 2 });
  await one("agent_create", { name: "support" });
  t.strictSame(await stored(), { maxSteps: 2 });
  await t.rejects(one("agent_create", { name: "support", config: [] }), { code: "YK400", message: /config must be/ });
});

t.test("an agent can be created in a transaction that checks constraints at once", async (t) => {
  const strict = await begin();
  await strict.connection.query("set constraints all immediate");
  await t.resolves(strict.one("agent_create", { name: "strict" }));
  await strict.rollback();
});

t.test("an actor keeps its stint until it leaves, and then gets a new one", async (t) => {
  const ada = await store.forum();
  t.same((await store.add(ada.id, ada.stint.actor_id, { metadata: { other: 1 } })).stint, ada.stint);
  const left = await ada.leave();
  t.ok(left.left_at >= left.joined_at);
  t.same(await ada.leave(), left, "leaving again changes nothing");
  await t.rejects(ada.post("x"), { code: "YK403", message: /has left/ });
  await t.rejects(ada.list(), { code: "YK403", message: /not an active participant/ });

  const again = await store.add(ada.id, ada.stint.actor_id);
  const listed = async (args) =>
    (await many("conversation_list_participants", { conversation_id: ada.id, ...args })).map(({ id }) => id);
  t.same(await listed(), [again.stint.id]);
  t.same(await listed({ include_left: true }), [ada.stint.id, again.stint.id]);
  await t.rejects(ada.post("x"), { code: "YK403" }, "the old stint stays over");
});

t.test("an agent gets a private monologue for each stint, whatever metadata says", async (t) => {
  const ada = await store.forum();
  const { id: actorId } = await one("agent_create", { name: "agent" });
  const agent = await store.add(ada.id, actorId, { metadata: { monologueId: ada.id, seat: 1 } });
  const { monologueId, seat } = agent.stint.metadata;
  t.equal(seat, 1);
  t.not(monologueId, ada.id);
  t.match(await events(ada.id, "agent.forum.joined"), [
    { payload: { monologueId, forumParticipantId: agent.stint.id } },
  ]);
  await t.rejects(ada.list({ conversation_id: monologueId }), { code: "YK403" });
  await agent.leave();
  t.not((await store.add(ada.id, actorId)).stint.metadata.monologueId, monologueId);

  const pretender = await one("conversation_create_actor", {
    metadata: (await one("agent_create", { name: "agent" })).metadata,
  });
  t.strictSame((await store.add(ada.id, pretender.id)).stint.metadata, {});
});

t.test("two first messages for one new thread make one forum, one stint and one monologue", async (t) => {
  async function arrive(words) {
    const tx = await begin();
    const { id } = await tx.one("conversation_create", { key: "thread" });
    await tx.addAgent(id, "greeter");
    const posted = await (await tx.join(id, "Bo")).post(words);
    await tx.commit();
    return posted;
  }
  const posted = await Promise.all(["a", "b", "c", "d"].map(arrive));
  t.same(seqs(posted).sort(), [1, 2, 3, 4]);
  const [{ conversation_id }] = posted;
  t.equal((await many("conversation_list_participants", { conversation_id, include_left: true })).length, 2);
  t.equal((await db.query("select from yoke.monologues where conversation_id = $1", [conversation_id])).length, 1);
});

t.test("three posts in one transaction page one by one in posting order, by seq and by created_at", async (t) => {
  const ada = await store.forum();
  const tx = await begin();
  for (const words of ["a", "b", "c"]) await tx.as(ada.stint).post(words);
  await tx.commit();
  const pages = await Promise.all([0, 1, 2, 3].map((after_seq) => ada.list({ after_seq, max_rows: 1 })));
  t.same(pages.map(texts), [["a"], ["b"], ["c"], []]);
  const byTime = await db.query(
    "select rank() over (order by created_at)::integer as seq from yoke.messages m where conversation_id = $1 order by m.seq",
    [ada.id],
  );
  t.same(seqs(byTime), [1, 2, 3]);
});

t.test("a page is the latest one unless after_seq is given, and holds up to 1,000 rows", async (t) => {
  const ada = await store.forum();
  const fill = (count) =>
    db.query("select yoke.conversation_post_message('acme', $1, null, $2) from generate_series(1, $3)", [
      ada.id,
      text("x"),
      count,
    ]);
  const ends = async (args) => {
    const page = seqs(await ada.list(args));
    return [page[0], page.at(-1), page.length];
  };
  await fill(101);
  t.same(await ends(), [2, 101, 100]);
  t.same(await ends({ after_seq: 0 }), [1, 100, 100]);
  t.same(await ends({ before_seq: 50, max_rows: 3 }), [47, 49, 3]);
  t.same(await ends({ after_seq: 10, before_seq: 14 }), [11, 13, 3]);
  t.same(await ada.list({ before_seq: 1 }), []);
  t.same(await ada.list({ after_seq: 2 ** 40 }), []);
  await fill(900);
  t.same(await ends({ max_rows: 1000 }), [2, 1001, 1000]);
  await t.rejects(ada.list({ max_rows: 1001 }), { code: "YK413", message: "max_rows is 1001; the limit is 1000" });
  await t.rejects(ada.list({ max_rows: 0 }), { code: "YK400", message: /max_rows/ });
  await t.rejects(ada.list({ viewer_actor_id: null }), { code: "YK400", message: "viewer_actor_id is required" });
  t.equal((await (await store.join(ada.id, "Late")).list({ after_seq: 0 }))[0].seq, 1, "a latecomer sees it all");
});

t.test("a branch reads as its ancestors up to each fork, then its own messages", async (t) => {
  const ada = await store.forum();
  const fork = await ada.post("m1");
  await ada.post("m2");
  const outer = { branch_id: (await ada.branch(fork)).id };
  t.same(texts(await ada.list(outer)), ["m1"]);
  const innerFork = await ada.post("o1", outer);
  const inner = { branch_id: (await ada.branch(innerFork)).id };
  await ada.post("o2", outer);
  await ada.post("i1", inner);
  await ada.post("m3");
  await ada.post("i2", inner);

  t.same(texts(await ada.list()), ["m1", "m2", "m3"]);
  t.same(texts(await ada.list(outer)), ["m1", "o1", "o2"]);
  t.same(texts(await ada.list(inner)), ["m1", "o1", "i1", "i2"]);
  t.same(texts(await ada.list({ ...inner, max_rows: 3 })), ["o1", "i1", "i2"]);
  t.same(texts(await ada.list({ ...inner, after_seq: 1, max_rows: 2 })), ["o1", "i1"]);
  t.same(texts(await ada.list({ ...inner, before_seq: 5 })), ["m1", "o1"]);

  const other = await store.forum();
  await t.rejects(other.branch(fork), { code: "YK404", message: /message .* not found in conversation/ });
  await t.rejects(other.post("x", outer), { code: "YK404", message: /branch .* not found/ });
  await t.rejects(other.list(outer), { code: "YK404", message: /branch .* not found/ });
});

t.test("the author is the system or an active stint of that conversation", async (t) => {
  const [ada, elsewhere] = [await store.forum(), await store.forum()];
  t.match(await ada.post("x", { author_participant_id: null }), {
    author_participant_id: null,
    type: "message",
    seq: 1,
  });
  await t.rejects(ada.post("x", { author_participant_id: elsewhere.stint.id }), {
    code: "YK403",
    message: /not a participant/,
  });
  await t.rejects(ada.post("x", { author_participant_id: nobody }), { code: "YK404", message: /participant/ });
  await t.rejects(ada.post("x", { conversation_id: nobody }), { code: "YK404", message: /conversation/ });
  await t.rejects(ada.post("x", { conversation_id: null }), { code: "YK400", message: /conversation_id is required/ });
});

t.test("relations stay in the conversation, mirrors in the tenant, and edits with their actor", async (t) => {
  const [ada, elsewhere] = [await store.forum(), await store.forum()];
  const bo = await store.join(ada.id, "Bo");
  const original = await ada.post("original");
  const link = (author, type) => author.post("x", { relations: relation(type, original) });

  const both = [...relation("reply", original), ...relation("reaction", original)];
  const { id } = await bo.post("x", { relations: [...both, ...both] });
  t.same(
    await db.query(
      "select relation_type, target_message_id from yoke.message_relations where message_id = $1 order by 1",
      [id],
    ),
    [
      { relation_type: "reaction", target_message_id: original.id },
      { relation_type: "reply", target_message_id: original.id },
    ],
  );
  await t.resolves(link(elsewhere, "mirror"));
  for (const type of ["reply", "edit", "reaction"]) {
    await t.rejects(link(elsewhere, type), { code: "YK404", message: /^relations\[0\]: .* in this conversation/ });
  }
  await t.rejects(link(bo, "edit"), { code: "YK403", message: /only the author/ });
  await t.rejects(link(store.as({ conversation_id: ada.id, id: null }), "edit"), { code: "YK403" }, "nor the system");
  await ada.leave();
  await t.resolves(link(await store.join(ada.id, "Ada"), "edit"), "a later stint of the actor may");

  for (const [relations, message] of [
    [{}, "relations must be an array"],
    [[1], "relations[0] must be an object"],
    [[both[0], { ...both[0], relationType: "like" }], "relations[1].relationType must be"],
    [[{ relationType: "reply" }], "relations[0].targetMessageId must be a uuid"],
  ]) {
    await t.rejects(bo.post("x", { relations }), { code: "YK400", message });
  }
  await t.resolves(bo.post("x", { relations: Array(256).fill(both[0]) }));
  await t.rejects(bo.post("x", { relations: Array(257).fill(both[0]) }), { code: "YK413" });
});

t.test("a clientMsgId is stored once for each conversation and author", async (t) => {
  const ada = await store.forum();
  const body = text("hi", { clientMsgId: "1" });
  const first = await ada.post(body);
  t.same(await ada.post({ ...body, ignored: true }), first);
  t.equal((await events(ada.id, "conversation.message.posted")).length, 1);

  const bySystem = () => ada.post(body, { author_participant_id: null });
  t.same(seqs([await (await store.join(ada.id, "Bo")).post(body), await bySystem(), await bySystem()]), [2, 3, 3]);
  t.not((await (await store.forum()).post(body)).id, first.id);

  const conflict = { code: "YK409", message: `clientMsgId '1' was already used for message ${first.id}` };
  await t.rejects(ada.post(text("other", { clientMsgId: "1" })), conflict);
  for (const args of [
    { type: "reply" },
    { relations: relation("reply", first) },
    { branch_id: (await ada.branch(first)).id },
  ]) {
    await t.rejects(ada.post(body, args), conflict);
  }
  const linked = [...relation("reply", first), ...relation("mirror", first)];
  const reply = await ada.post(text("re", { clientMsgId: "2" }), { relations: linked });
  t.same(await ada.post(text("re", { clientMsgId: "2" }), { relations: linked.toReversed() }), reply);
  await ada.leave();
  t.same(await (await store.join(ada.id, "Ada")).post(body), first, "across stints");
});

t.test("tenants that use the same key and clientMsgId share nothing, and find none of each other's ids", async (t) => {
  const open = async (api) => api.join((await api.one("conversation_create", { key: "general" })).id, "Ada");
  const [ours, theirs] = [await open(store), await open(rival)];
  const first = await ours.post(text("ours", { clientMsgId: "1" }));
  await theirs.post(text("theirs", { clientMsgId: "1" }));
  t.same([texts(await ours.list()), texts(await theirs.list())], [["ours"], ["theirs"]]);

  const [blob, branch] = [await store.blob("shared"), await ours.branch(first)];
  t.not((await rival.blob("shared")).id, blob.id);
  for (const attempt of [
    () => theirs.post("x", { relations: relation("mirror", first) }),
    () => theirs.post({ parts: [{ type: "image", blobId: blob.id }] }),
    () => theirs.post("x", { author_participant_id: ours.stint.id }),
    () => theirs.post("x", { branch_id: branch.id }),
    () => theirs.branch(first),
    () => rival.add(theirs.stint.conversation_id, ours.stint.actor_id),
    () => rival.blob("uploaded", { uploader_actor_id: ours.stint.actor_id }),
  ]) {
    await t.rejects(attempt, { code: "YK404", message: /not found/ });
  }
});

t.test("a blob is registered once for each storage key, and its description is checked", async (t) => {
  const described = { filename: 'план "v2".txt', width: 2, height: 1, duration_ms: 0, metadata: { a: 1 } };
  const blob = await store.blob("a/b.png", { ...described, sha256: "A".repeat(64) });
  t.match(blob, { ...described, sha256: "a".repeat(64) });
  t.same(await store.blob("a/b.png"), blob);
  await t.rejects(store.blob("a/b.png", { size_bytes: 2 }), { code: "YK409", message: /other content/ });
  for (const [name, values] of Object.entries({
    mime_type: [null, "png", "text/plain\r\nx: y"],
    size_bytes: [null, -1],
    sha256: [null, "abc"],
    storage_key: [null, "", "/a", "a/../b", "a//b", "a\\b"],
    width: [-1],
  })) {
    for (const value of values) await t.rejects(store.blob("new", { [name]: value }), { code: "YK400", message: name });
  }
  await t.resolves(store.blob("long", { filename: "a".repeat(1024) }));
  await t.rejects(store.blob("longer", { filename: "a".repeat(1025) }), { code: "YK413", message: /filename/ });
});

t.test("a writer runs once when its columns are expanded", async (t) => {
  const ada = await store.forum();
  await db.query("select (yoke.conversation_post_message('acme', $1, null, $2)).*", [ada.id, text("once")]);
  t.same(texts(await ada.list()), ["once"]);
  const repeatedPerColumn = await db.query(
    `select proname from pg_proc p join pg_type r on r.oid = p.prorettype
     where pronamespace = 'yoke'::regnamespace and provolatile = 'v' and not proretset and (r.typtype = 'c' or r.typname = 'record')`,
  );
  t.same(repeatedPerColumn, []);
});

t.test("the transcript and its participants can be read with plain queries", async (t) => {
  const ada = await store.forum();
  await (await store.join(ada.id, "Bo")).leave();
  await ada.post("aside", { branch_id: (await ada.branch(await ada.post("one"))).id });
  await ada.post("two");
  const psql = await db.connect();
  await psql.query("set search_path = yoke");
  const rows = async (sql) => (await psql.query(sql, ["acme", ada.id])).rows;
  const transcript = await rows(`SELECT * FROM messages
WHERE tenant_id = $1 AND conversation_id = $2 AND branch_id IS NULL
ORDER BY created_at;`);
  t.same(texts(transcript), ["one", "two"]);
  const active = await rows(`SELECT * FROM participants
WHERE tenant_id = $1 AND conversation_id = $2 AND left_at IS NULL;`);
  t.same(active, [ada.stint]);
});
