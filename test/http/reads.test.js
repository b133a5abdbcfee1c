import t from "tap";
import { serve } from "../support/server.js";
import { until } from "../support/until.js";
import { call, createWorld, lastText, text } from "../support/world.js";

const world = await createWorld(t);
const server = await serve(t, world);
const { api } = server;

async function model(request) {
  if (request.messages.at(-1).role === "tool") return text("Done");
  if (lastText(request) === "fail") return { parts: "malformed" };
  return lastText(request) === "refund" ? { parts: [call("refund", { amount: 5 })] } : text("Hello");
}
const refund = { description: "Refunds", input: { type: "object" }, approval: true, execute: async () => "refunded" };
await world.worker({ agents: { agent: { model, tools: ["refund"] } }, tools: { refund } });

/** Every page of a list, two rows at a time. */
async function pages(path, as = api) {
  const found = [];
  for (let cursor = ""; cursor !== null; ) {
    const { status, body } = await as.get(
      `${path}${path.includes("?") ? "&" : "?"}limit=2${cursor && `&cursor=${cursor}`}`,
    );
    if (status !== 200) throw new Error(body.error.message);
    found.push(body.items);
    cursor = body.nextCursor;
  }
  return found;
}
const all = async (path, as) => (await pages(path, as)).flat();
const ids = (rows) => rows.map(({ id }) => id);

// Another tenant with one of everything, none of which may show up below.
const foreign = await world.forum({ tenantId: "other" });
await foreign.ask("fail");
await foreign.say("refund");
await foreign.turnWith("waiting");

t.test("a key lists every forum, and a token only those that its actor is in", async (t) => {
  const forums = [await world.forum(), await world.forum(), await world.forum()];
  const keyed = (await api.post("/conversations", { key: "order-1" })).body;
  await forums[1].conversations.leaveParticipant(forums[1].user.stint.id);
  const ada = await server.asActor(forums[0].user.actor.id);

  t.same(ids(await all("/conversations")), ids([...forums, keyed]).reverse());
  t.same(ids(await all("/conversations", ada)), [forums[2].id, forums[0].id]);
  t.same(ids(await all("/conversations?key=order-1")), [keyed.id]);
  t.same(await all("/conversations?key=order-1", ada), []);
  t.equal((await ada.get(`/conversations?actorId=${forums[0].agent.actorId}`)).status, 403);
  t.equal((await ada.get(`/conversations/${forums[0].id}`)).body.id, forums[0].id);
  t.equal((await ada.get(`/conversations/${forums[1].id}`)).status, 403);
  t.equal((await api.get(`/conversations/${foreign.id}`)).status, 404);
});

t.test("participants come with their names, and those who left on request", async (t) => {
  const forum = await world.forum();
  await forum.conversations.leaveParticipant((await forum.join("Bo")).stint.id);
  const names = async (query) =>
    (await all(`/conversations/${forum.id}/participants${query}`)).map(({ name, isAgent }) => [name, isAgent]);
  t.same(await names(""), [
    ["Ada", false],
    ["agent", true],
  ]);
  t.same((await names("?includeLeft=true")).at(-1), ["Bo", false]);
});

t.test("messages page backwards from the latest, or forwards, with their relations", async (t) => {
  const forum = await world.forum({ agents: [] });
  const first = await forum.say("1");
  const relations = [{ relationType: "reply", targetMessageId: first.id }];
  const reply = await forum.say("2", { type: "reply", relations });
  await forum.say("3");
  const branches = [];
  for (const _ of "abc") branches.push(await forum.conversations.createBranch(forum.id, reply.id));
  await forum.say("4", { branchId: branches[0].id });
  const seqs = async (query) =>
    (await pages(`/conversations/${forum.id}/messages${query}`)).map((page) => page.map(({ seq }) => seq));

  t.same(await seqs(""), [[2, 3], [1]]);
  t.same(await seqs("?afterSeq=0"), [[1, 2], [3], []]);
  t.same(await seqs(`?branchId=${branches[0].id}`), [[2, 4], [1]]);
  t.same(ids(await all(`/conversations/${forum.id}/branches`)), ids(branches));
  t.same((await api.get(`/messages/${reply.id}`)).body.relations, relations);
  t.same(
    (await api.get(`/conversations/${forum.id}/messages`)).body.items.map((message) => message.relations),
    [[], relations, []],
  );
  const stranger = await forum.conversations.createActor();
  t.equal((await api.get(`/conversations/${forum.id}/messages?viewerActorId=${stranger.id}`)).status, 403);
});

t.test("a page of large messages ends early, and the next goes on from there", async (t) => {
  const forum = await world.forum({ agents: [] });
  for (let count = 0; count < 7; count++) await forum.say("x".repeat(1_000_000));
  const latest = (await api.get(`/conversations/${forum.id}/messages`)).body;
  const older = (await api.get(`/conversations/${forum.id}/messages?cursor=${latest.nextCursor}`)).body;
  t.same(
    [older, latest].map(({ items }) => items.map(({ seq }) => seq)),
    [
      [1, 2],
      [3, 4, 5, 6, 7],
    ],
  );
});

t.test("a key follows an agent's work: monologue, turns, calls and approvals", async (t) => {
  const forum = await world.forum();
  await forum.ask("hi");
  await forum.ask("fail");
  const posted = await forum.say("refund");
  const waiting = await forum.turnWith("waiting");

  const turns = await all(`/turns?conversationId=${forum.id}`);
  t.same(
    turns.map(({ status }) => status),
    ["waiting", "failed", "done"],
  );
  t.same(await all("/turns?status=failed"), [turns[1]]);
  t.same(await all("/turns?status=waiting"), [turns[0]]);
  t.same(await all(`/turns?status=done&conversationId=${forum.id}`), [turns[2]]);
  t.same(await all(`/messages/${posted.id}/turns`), [turns[0]]);
  t.match((await api.get("/turns")).body.error.message, /name a conversation/);

  const approvals = await all("/approvals?status=pending");
  t.match(approvals, { length: 1, 0: { name: "refund", input: { amount: 5 }, turnId: waiting.id } });
  t.same(ids(await all(`/tool-calls?turnId=${waiting.id}`)), ids(approvals));
  t.equal((await api.post(`/approvals/${approvals[0].id}/approve`, { decidedBy: "Cy" })).body.status, "approved");
  await until(async () => (await api.get(`/turns/${waiting.id}`)).body.status === "done");
  t.match(await all(`/tool-calls?conversationId=${forum.id}`), [{ status: "done", isError: false }]);
  t.match(await all(`/approvals?conversationId=${forum.id}`), [{ decidedBy: "Cy" }]);
  t.same(await all(`/approvals?conversationId=${forum.id}&status=pending`), []);

  const [monologue] = await all(`/conversations/${forum.id}/monologues`);
  t.equal(monologue.id, forum.agent.metadata.monologueId);
  t.equal((await all(`/conversations/${monologue.id}/messages`)).length, (await forum.monologue()).length);
  t.equal(
    (await (await server.asActor(forum.user.actor.id)).get(`/conversations/${monologue.id}/messages`)).status,
    403,
  );
  t.match(await all("/agents"), { length: 1, 0: { name: "agent", actorId: forum.agent.actorId } });
  for (const list of ["turns", "tool-calls", "approvals"]) {
    t.equal((await api.get(`/${list}?conversationId=${foreign.id}`)).status, 404, `another tenant's ${list}`);
  }
});

t.test("a tenant sees its own backlog and set-aside rows, and workers without their hosts", async (t) => {
  await world.settled();
  const forum = await world.forum();
  await world.db.query("alter table yoke.messages add constraint jam check (not in_monologue) not valid");
  await forum.say("stuck");
  await foreign.say("stuck too");
  await until(async () => (await world.db.query("select from yoke.set_aside")).length === 2);

  t.match(await all("/backlog"), { length: 1, 0: { stage: "ingestion", pending: 1, setAside: 1 } });
  const rows = await all("/set-aside");
  t.match(rows, { length: 1, 0: { conversationId: forum.id, error: /jam/ } });
  t.equal((await api.post(`/set-aside/${rows[0].id}/retry`)).status, 204);
  t.equal((await api.post(`/set-aside/${rows[0].id}/discard`)).status, 204);
  t.same(await all("/backlog"), []);
  t.same((await all("/workers")).map(Object.keys), [["id", "runningTurns", "listening", "startedAt", "seenAt"]]);
});

t.test("a page costs the same beside a large tenant, on tables that were analysed while empty", async (t) => {
  const own = await createWorld(t);
  await own.db.query("analyze");
  const [small, large] = [await own.forum(), await own.forum({ tenantId: "large" })];
  for (const [forum, count] of [
    [small, 3],
    [large, 3000],
  ]) {
    await own.db.query(
      `with j as (select j.*, $2::uuid as message_id from yoke_private.joins j, generate_series(1, $3) where forum_id = $1),
       forums as (insert into yoke.conversations (tenant_id) select tenant_id from j),
       turns as (
         insert into yoke_private.ended_turns (id, tenant_id, join_id, status, fence, steps, created_at)
         select yoke_private.new_id(), tenant_id, id, 'failed', 0, 0, now() from j
       )
       insert into yoke_private.tool_calls (tenant_id, join_id, turn_id, message_id, tool_call_id, name, kind, repeatable, timeout, status, decision)
       select tenant_id, id, id, message_id, '1', 'refund', 'worker', false, '1 s', 'done', 'denied' from j`,
      [forum.id, (await forum.say("hi")).id, count],
    );
  }
  const connection = await own.db.connect();
  const rowsRead = async () =>
    (
      await connection.query(
        "select sum(pg_stat_get_xact_tuples_returned(oid))::integer from pg_class where relnamespace::regnamespace::text like 'yoke%'",
      )
    ).rows[0].sum;
  await connection.query("begin");
  for (const { tenantId, id } of [small, large]) {
    const inForum = ["turn_list", "tool_list_calls", "tool_list_approvals"].map(
      (name) => `${name}('${tenantId}', '${id}'`,
    );
    const inTenant = [
      `conversation_list('${tenantId}'`,
      `tool_list_approvals('${tenantId}'`,
      `turn_list('${tenantId}', status => 'failed'`,
    ];
    for (const list of [...inForum, ...inTenant]) {
      const before = await rowsRead();
      const { rowCount } = await connection.query(`select from yoke.${list}, max_rows => 2)`);
      const read = (await rowsRead()) - before;
      t.ok(rowCount === 2 && read > 0 && read < 50, `${list}) read ${read} rows`);
    }
  }
});
