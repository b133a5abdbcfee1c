import { execFile } from "node:child_process";
import { promisify } from "node:util";
import pg from "pg";
import t from "tap";
import { createClient, SetupError, textOf, YokeError } from "../../dist/index.js";
import { createRole } from "../support/database.js";
import { nobody, relation } from "../support/sql.js";
import { until } from "../support/until.js";
import { call, createWorld, text } from "../support/world.js";

const records = await import("../../dist/core/records.js");

t.setTimeout(180_000);
const world = await createWorld(t);
const { db, yoke } = world;
const people = () => world.forum({ agents: [] });
const blob = { mimeType: "image/png", sizeBytes: 2 ** 33, sha256: "a".repeat(64) };

/** The row has exactly the fields and types that its schema declares. */
const fits = (t, kind, row) => t.strictSame(records[`${kind}Schema`].parse(row), row, kind);

t.test("each conversation method passes its options on, and returns typed camelCase rows", async (t) => {
  const { conversations, blobs } = yoke.tenant("acme");
  const metadata = { snake_case: { kept_as: "given" } };
  const actor = await conversations.createActor({ key: "u1", metadata });
  const forum = await conversations.create({ key: "t1", metadata });
  const participant = await conversations.addParticipant(forum.id, actor.id, { metadata });
  const first = await conversations.postMessage(forum.id, text("one"));
  const branch = await conversations.createBranch(forum.id, first.id);
  const options = { authorParticipantId: participant.id, type: "reply", branchId: branch.id };
  const message = await conversations.postMessage(forum.id, text("two"), {
    ...options,
    relations: relation("reply", first),
  });
  const file = {
    ...blob,
    storageKey: "a",
    filename: "a.png",
    width: 1,
    height: 2,
    durationMs: 3,
    uploaderActorId: actor.id,
    metadata,
  };
  const registered = await blobs.register(file);

  for (const [kind, row] of Object.entries({
    actor,
    conversation: forum,
    participant,
    message,
    branch,
    blob: registered,
  }))
    fits(t, kind, row);
  t.has(
    [actor, forum, participant, message, registered],
    [{ key: "u1", metadata }, { key: "t1", metadata }, { metadata }, options, file],
  );
  t.same(await db.query("select target_message_id as id from yoke.message_relations"), [{ id: first.id }]);

  const list = (more) =>
    conversations.listMessages(forum.id, { viewerActorId: actor.id, branchId: branch.id, ...more });
  t.strictSame(await list(), [first, message]);
  t.same(
    [await list({ afterSeq: 1 }), await list({ beforeSeq: 2 }), await list({ maxRows: 1 })],
    [[message], [first], [message]],
  );
  t.type((await conversations.eraseMessage(first.id)).erasedAt, Date);
  const left = await conversations.leaveParticipant(participant.id);
  t.same(
    [
      await conversations.listParticipants(forum.id),
      await conversations.listParticipants(forum.id, { includeLeft: true }),
    ],
    [[], [left]],
  );
  await conversations.delete(forum.id);
  await t.rejects(conversations.listParticipants(forum.id), { code: "YK404" });
});

t.test("the methods for agents, turns and tools reach their functions", { timeout: 90_000 }, async (t) => {
  const world = await createWorld(t);
  await world.yoke.tools.define("refund", {
    description: "Refunds",
    approval: true,
    timeoutMs: 60_000,
    approvalTimeoutMs: 90_000,
  });
  t.match(await world.db.one("select timeout::text, approval_timeout::text from yoke.tools"), {
    timeout: "00:01:00",
    approval_timeout: "00:01:30",
  });
  const model = async ({ messages }) => (messages.at(-1).role === "tool" ? text("done") : { parts: [call("refund")] });
  await world.worker({ agents: { agent: { model, tools: ["refund"] } } });
  const forum = await world.forum();
  const { agents, turns, tools, setAside } = forum.tenant;
  async function request() {
    const posted = await forum.say("refund me");
    const { id } = await until(() => world.db.one("select id from yoke.approvals where status = 'pending'"));
    return { posted, id };
  }

  fits(t, "approval", await tools.approve((await request()).id, { decidedBy: "Bo" }));
  t.same(await world.yoke.tenant("rival").tools.claim(["refund"]), []);
  const [claimed] = await world.yoke.tools.claim(["refund"], { maxRows: 5, leaseMs: 60_000 });
  fits(t, "toolCall", claimed);
  t.match(await tools.complete(claimed.id, { ok: true }, { isError: true }), { status: "done", isError: true });
  await forum.turnWith("done");
  t.match(await tools.deny((await request()).id, { decidedBy: "Bo", reason: "no" }), {
    status: "denied",
    reason: "no",
  });
  await world.settled();

  const [turn] = await turns.forMessage((await request()).posted.id);
  fits(t, "turn", turn);
  t.equal((await turns.cancel(turn.id)).status, "cancelled");
  t.equal((await turns.retry(turn.id)).status, "queued");
  await world.settled();

  const state = async () => (await world.db.one("select state from yoke.monologues")).state;
  await agents.pause(forum.id, forum.agent.actorId);
  t.equal(await state(), "paused");
  await agents.resume(forum.id, forum.agent.actorId);
  t.equal(await state(), "active");
  await t.rejects(agents.compact(forum.id, forum.agent.actorId, { branchId: nobody }), {
    code: "YK404",
    message: /branch/,
  });
  for (const repair of [setAside.retry, setAside.discard])
    await t.rejects(repair(1), { code: "YK404", message: /set_aside/ });
  await world.yoke.tools.drop("refund");
  await world.yoke.stream.setRetention(3_600_000);
  t.same(
    await world.db.one(
      "select stream_retention::text as kept, (select count(*) from yoke.tools) as tools from yoke_private.settings",
    ),
    { kept: "01:00:00", tools: "0" },
  );
});

t.test("a refusal is a YokeError with the same code and words, alone or in a transaction", async (t) => {
  const forum = await people();
  await forum.say(text("x", { clientMsgId: "1" }));
  const cyclic = text("x");
  cyclic.self = cyclic;
  const deep = { ...text("x"), extra: JSON.parse("[".repeat(2000) + "]".repeat(2000)) };
  const author = { authorParticipantId: forum.user.stint.id };
  const outsider = await forum.conversations.createActor();
  for (const { conversations } of [yoke.tenant("acme"), yoke.tenant("acme", { db: db.pool })]) {
    const post = (body, id = forum.id) => conversations.postMessage(id, body, author);
    for (const [attempt, status, message] of [
      [() => post({ parts: [{ type: "text" }] }), 400, /^body.parts\[0\].text must be a string$/],
      [() => post(undefined), 400, /^body must be an object$/],
      [() => post(cyclic), 400, /cycle/],
      [() => conversations.postMessage(forum.id, text("x"), { authorId: nobody }), 400, /no option authorId/],
      [() => post(text("x"), "general"), 400, /uuid: "general"/],
      [() => conversations.postMessage(undefined, text("x")), 400, /conversation_id is required/],
      [() => conversations.listParticipants(undefined), 400, /conversation_id is required/],
      [() => conversations.listMessages(forum.id), 400, /viewer_actor_id is required/],
      [() => conversations.listMessages(forum.id, { viewerActorId: outsider.id }), 403, /not an active participant/],
      [() => post(text("x"), nobody), 404, /conversation .* was not found/],
      [() => post(text("y", { clientMsgId: "1" })), 409, /already used/],
      [() => post(text("x".repeat(2 ** 20))), 413, /the limit is 1048576/],
      [() => post(text("x".repeat(2 ** 22))), 413, /the limit is 1048576/],
      [() => post(deep), 413, /nested/],
    ]) {
      const error = await attempt().catch((error) => error);
      t.type(error, YokeError, String(message));
      t.match({ ...error, message: error.message }, { code: `YK${status}`, status, message });
    }
    await t.resolves(
      conversations.postMessage(forum.id, text("x"), { type: null, relations: null, branchId: null }),
      "null is as good as absent",
    );
  }
  t.throws(() => createClient({}), SetupError);
});

t.test("U+0000 and half a surrogate pair are stored as U+FFFD, wherever they are", async (t) => {
  const forum = await people();
  for (const [index, tenant] of [yoke.tenant("acme"), yoke.tenant("acme", { db: db.pool })].entries()) {
    const dirty = `${index}a\0b\ud83d \ude00😀\\u0000\\\0`;
    const clean = `${index}a\ufffdb\ufffd \ufffd😀\\u0000\\\ufffd`;
    const { conversations } = tenant;
    const { body } = await conversations.postMessage(forum.id, {
      parts: [...text(dirty).parts, call("f", { [dirty]: dirty })],
      meta: { clientMsgId: dirty },
    });
    t.same([textOf(body), body.parts[1].input, body.meta.clientMsgId], [clean, { [clean]: clean }, clean]);
    const named = { key: dirty, metadata: { name: dirty } };
    for (const row of [await conversations.create(named), await conversations.createActor(named)])
      t.has(row, { key: clean, metadata: { name: clean } });
    t.equal((await tenant.agents.create(dirty)).metadata.name, clean);
    t.equal((await tenant.blobs.register({ ...blob, storageKey: `dirty${index}`, filename: dirty })).filename, clean);
  }
  for (const id of ["a\0", "a\ud83d", undefined]) t.throws(() => yoke.tenant(id), { code: "YK400" });
});

t.test("with db, calls commit and roll back with the caller's transaction", async (t) => {
  const forum = await people();
  const connection = await db.connect();
  const { conversations } = yoke.tenant("acme", { db: connection });
  for (const ending of ["rollback", "commit"]) {
    await connection.query("begin");
    await conversations.postMessage(forum.id, text(ending));
    t.equal((await conversations.listMessages(forum.id, { viewerActorId: forum.user.actor.id })).length, 1);
    t.same(await forum.texts(), []);
    await connection.query(ending);
  }
  t.same(await forum.texts(), ["commit"]);
});

t.test("with asActorId, a member's rules apply and no setting stays on the connection", async (t) => {
  const pool = new pg.Pool({ connectionString: db.url, max: 1 });
  const client = createClient({ pool });
  t.teardown(() => client.close().then(() => pool.end()));
  const [forum, other] = [await people(), await people()];
  const bo = await forum.join("Bo");
  const { conversations } = client.tenant("acme", { asActorId: bo.actor.id });
  const own = { authorParticipantId: bo.stint.id };

  const posted = await conversations.postMessage(forum.id, text("mine"), own);
  t.same(await conversations.listMessages(forum.id, { viewerActorId: bo.actor.id }), [posted]);
  const asAda = { viewerActorId: forum.user.actor.id };
  for (const attempt of [
    () => conversations.postMessage(forum.id, text("x")),
    () => conversations.postMessage(forum.id, text("x"), { ...own, type: "system" }),
    () => conversations.listMessages(forum.id, asAda),
    () => conversations.watch(forum.id, asAda).next(),
    () => conversations.listParticipants(other.id),
    () => conversations.leaveParticipant(forum.user.stint.id),
    () => conversations.eraseMessage(posted.id),
    () => conversations.addParticipant(other.id, bo.actor.id),
    () => client.tenant("acme", { asActorId: bo.actor.id }).delete(),
  ]) {
    await t.rejects(attempt, { code: "YK403" }, String(attempt));
  }
  t.equal((await client.tenant("acme").conversations.listParticipants(other.id)).length, 1);
  await t.rejects(client.tenant("acme", { asActorId: "it's\0" }).conversations.listParticipants(forum.id), {
    code: "YK400",
  });
  t.throws(() => client.tenant("acme", { asActorId: null }), { code: "YK400" });
  t.throws(() => client.tenant("acme", { asActorId: bo.actor.id, db: pool }), { code: "YK400" });
});

t.test("with asActorId, a connection lost from the app's pool fails the call and not the process", async (t) => {
  const pool = new pg.Pool({ connectionString: db.url }).on("error", () => {});
  t.teardown(() => pool.end());
  const forum = await people();
  const { conversations } = createClient({ pool }).tenant("acme", { asActorId: forum.user.actor.id });
  pool.once("acquire", (client) => queueMicrotask(() => client.connection.stream.destroy()));
  await t.rejects(conversations.listParticipants(forum.id));
  t.equal((await conversations.listParticipants(forum.id)).length, 1);
});

t.test("a refusal does not cost a connection", async (t) => {
  const pool = new pg.Pool({ connectionString: db.url });
  t.teardown(() => pool.end());
  let opened = 0;
  pool.on("connect", () => opened++);
  for (const options of [{}, { asActorId: nobody }, {}]) {
    const { conversations } = createClient({ pool }).tenant("acme", options);
    await t.rejects(conversations.listParticipants(nobody), { code: "YK404" });
    await t.rejects(conversations.postMessage("not a uuid", text("x")), { code: "YK400" });
  }
  t.equal(opened, 1);
});

t.test("a client works with the app level alone, until that is revoked", async (t) => {
  const role = await createRole(t);
  const world = await createWorld(t);
  await world.yoke.access.grant(role.name, "app");
  const client = createClient({ databaseUrl: role.urlFor(world.db) });
  t.teardown(() => client.close());
  const forum = await world.forum();
  const { conversations } = client.tenant("acme");
  const posted = await conversations.postMessage(forum.id, text("x"));
  t.same((await conversations.watch(forum.id, { viewerActorId: forum.user.actor.id }).next()).value, posted);
  await world.yoke.access.revoke(role.name);
  await t.rejects(conversations.create(), { code: "42501" });
});

t.test("close leaves the app's pool open, and the app's type parsers change no row", async (t) => {
  const pool = new pg.Pool({ connectionString: db.url, types: { getTypeParser: () => String } });
  t.teardown(() => pool.end());
  const client = createClient({ pool });
  fits(t, "conversation", await client.tenant("acme").conversations.create());
  await client.close();
  t.equal((await pool.query("select")).rowCount, 1);
});

t.test("close lets every call that was under way finish", async (t) => {
  const forum = await people();
  for (const start of [(api) => api.create(), (api) => api.postMessage(forum.id, text("x"))]) {
    const client = createClient({ databaseUrl: db.url });
    const { conversations } = client.tenant("acme");
    let finished = 0;
    const calls = Array.from({ length: 100 }, () => start(conversations).then(() => finished++));
    await Promise.all([client.close(), client.close()]);
    t.equal(finished, calls.length);
    await t.rejects(start(conversations));
  }
});

t.test("a process exits by itself after close", async (t) => {
  const forum = await people();
  const script = `
    const [entry, databaseUrl, id, viewerActorId] = process.argv.slice(1);
    const yoke = (await import(entry)).createClient({ databaseUrl });
    const { conversations } = yoke.tenant("acme");
    await conversations.postMessage(id, { parts: [{ type: "text", text: "x" }] });
    for await (const message of conversations.watch(id, { viewerActorId })) await yoke.close();
    setTimeout(() => console.log("still running"), 3000).unref();
    console.log("closed");`;
  const entry = new URL("../../dist/index.js", import.meta.url).href;
  const args = ["--input-type=module", "-e", script, entry, db.url, forum.id, forum.user.actor.id];
  t.equal((await promisify(execFile)(process.execPath, args, { timeout: 25_000 })).stdout, "closed\n");
});
