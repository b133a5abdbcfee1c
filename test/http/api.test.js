import { once } from "node:events";
import { request } from "node:http";
import t from "tap";
import { startServer } from "../../dist/index.js";
import { runYoke, spawnYoke } from "../support/cli.js";
import { createDatabase } from "../support/database.js";
import { openEvents } from "../support/events.js";
import { serve } from "../support/server.js";
import { createWorld, text } from "../support/world.js";

const world = await createWorld(t);
const server = await serve(t, world);
const { api } = server;

t.test("a key sets a forum up, and a token from one server posts on another", async (t) => {
  const { body: ada } = await api.post("/actors", { key: "ada" });
  const { body: forum } = await api.post("/conversations");
  const { body: stint } = await api.post(`/conversations/${forum.id}/participants`, { actorId: ada.id });
  const { token, expiresAt } = (await api.post(`/actors/${ada.id}/tokens`)).body;
  t.equal(Math.round((Date.parse(expiresAt) - Date.now()) / 600_000), 6, "it lasts an hour");

  const member = (await serve(t, world)).as(token);
  const messages = `/conversations/${forum.id}/messages`;
  t.match(await member.post(messages, { body: text("Hi") }), {
    status: 201,
    body: { seq: 1, authorParticipantId: stint.id },
  });
  t.equal((await api.post(messages, { body: text("Notice") })).body.authorParticipantId, null);
  t.match((await member.get("/search?query=notice")).body.items, { length: 1, 0: { seq: 2 } });
  t.match((await member.get("/recall?query=Any+notices%3F&limit=1")).body.items, { length: 1, 0: { seq: 2 } });
  const stream = await openEvents(t, server.as(), forum.id, { query: `?access_token=${token}&afterSeq=1` });
  t.equal((await stream.first("message")).seq, 2);

  const stored = await world.db.query(
    "select t::text from yoke_private.api_keys t union all select t::text from yoke_private.actor_tokens t",
  );
  for (const secret of [token, server.key])
    t.notMatch(JSON.stringify(stored), secret.slice(-40), "no secret is stored");
});

t.test("an actor can be renamed, and the model sees the new name from then on", async (t) => {
  const authors = [];
  const model = async ({ messages }) => {
    authors.push(messages.flatMap(({ role, author }) => (role === "user" ? author : [])));
    return text("Noted");
  };
  const world = await createWorld(t);
  const { api } = await serve(t, world);
  await world.worker({ agents: { clerk: { model } } });
  const forum = await world.forum({ agents: ["clerk"] });
  const { actor, say } = await forum.join("Cy");
  const rename = (id, metadata) => api.put(`/actors/${id}`, { metadata });
  await say("before");
  await world.settled();
  t.strictSame((await rename(actor.id, { name: "Cyrus" })).body.metadata, { name: "Cyrus" });
  await say("after");
  await world.settled();
  t.same(authors.at(-1), ["Cy", "Cyrus"]);

  t.strictSame((await rename(actor.id, {})).body.metadata, {}, "what is left out goes");
  t.match((await rename(forum.agent.actorId, {})).body.error, { code: "YK400", message: /is an agent/ });
  t.match(await api.get(`/conversations/${forum.id}/participants`), { body: { items: { 1: { name: "clerk" } } } });
  await t.rejects(forum.conversations.updateActor(actor.id), { code: "YK400", message: /metadata must be an object/ });
});

t.test("a load balancer needs no credential to check a server", async (t) => {
  const response = await fetch(`${server.url}/healthz`);
  t.same([response.status, await response.text()], [200, "ok\n"]);
});

t.test("a token can do only what a member can", async (t) => {
  const forum = await world.forum();
  const bo = await forum.join("Bo");
  const ada = await server.asActor(forum.user.actor.id);
  const messages = `/conversations/${forum.id}/messages`;
  const refused = [
    await ada.post(messages, { body: text("x"), authorParticipantId: bo.stint.id }),
    await ada.post(messages, { body: text("x"), type: "system" }),
    await ada.post(messages, { body: { parts: [{ type: "tool_result", toolCallId: "1", output: 1 }] } }),
    await ada.post("/chat", {
      id: forum.id,
      authorParticipantId: forum.agent.id,
      messages: [{ id: "1", role: "user", ...text("x") }],
    }),
    await ada.post(`/participants/${bo.stint.id}/leave`),
    await ada.get(`${messages}?viewerActorId=${bo.actor.id}`),
    await ada.get(`/search?query=x&viewerActorId=${bo.actor.id}`),
    await ada.get(`/recall?query=x&viewerActorId=${bo.actor.id}`),
    await ada.get(`/conversations/${forum.agent.metadata.monologueId}/events`),
  ];
  t.same(
    refused.map(({ status }) => status),
    refused.map(() => 403),
  );
  t.match((await api.post(`/actors/${forum.agent.actorId}/tokens`)).body.error.message, /is an agent/);
  t.match((await api.post(`/actors/${bo.actor.id}/tokens`, { lifetimeMs: 1e9 })).body.error.message, /24 hours/);
});

t.test("bad input gets one shape of error, which names the cause", async (t) => {
  const forum = await world.forum({ agents: [] });
  const messages = `/conversations/${forum.id}/messages`;
  const post = (body) => ({ method: "POST", body: body instanceof Buffer ? body : JSON.stringify(body) });
  const deep = `{"metadata": {"a": ${"[".repeat(100_000)}${"]".repeat(100_000)}}}`;
  await forum.say(text("first", { clientMsgId: "1" }));
  const cases = [
    [messages, post(Buffer.from("{body")), 400, /must be JSON/],
    [messages, post(Buffer.from('{"type": "caf\xe9"}', "latin1")), 400, /UTF-8/],
    [messages, post([]), 400, /the request body: .*expected object/],
    [messages, post({}), 400, /^body: is required/],
    [messages, post({ text: "x" }), 400, /"text"/],
    [`/conversations/${forum.id}/participants`, post({ actor_id: forum.id }), 400, /"actor_id"/],
    ["/agents", post({}), 400, /^name: is required/],
    [messages, post({ body: text("x"), branch_id: null }), 400, /"branch_id"/],
    [messages, post({ body: text(5) }), 400, /body.parts\[0\].text must be a string/],
    [messages, post({ body: text("x".repeat(1_100_000)) }), 413, /limit/],
    [
      messages,
      post({ body: text("other", { clientMsgId: "1" }), authorParticipantId: forum.user.stint.id }),
      409,
      /clientMsgId/,
    ],
    ["/conversations", post(Buffer.from(deep)), 413, /nested/],
    [`${messages}?limit=1001`, {}, 413, /limit is 1000/],
    [`${messages}?limit=ten`, {}, 400, /^limit: must be a number/],
    [`${messages}?cursor=x`, {}, 400, /^cursor:/],
    [`${messages}?after=3`, {}, 400, /"after"/],
    ["/conversations/42", {}, 400, /^conversation_id: must be a uuid/],
    [`/conversations/${forum.id}/events`, { headers: { "last-event-id": "x" } }, 400, /^Last-Event-ID/],
    ["/conversations/..", { method: "DELETE" }, 404, /no route/],
    ["", { method: "DELETE" }, 400, /^confirm:/],
    ["?confirm=other", { method: "DELETE" }, 400, /^confirm:/],
  ];
  for (const [path, init, status, message] of cases) {
    const response = await api.fetch(path, init);
    t.match(
      [response.status, await response.json()],
      [status, { error: { code: `YK${status}`, kind: String, message } }],
      String(message),
    );
  }
  const withMark = await api.fetch("/actors", post(Buffer.from('\uFEFF{"key": "é\\u0000"}')));
  t.equal((await withMark.json()).key, "é\uFFFD", "a byte order mark and U+0000 do no harm");
});

t.test("a body that is too long is refused before it has all been sent", async (t) => {
  for (const headers of [{ "content-length": 5e9 }, { "transfer-encoding": "chunked" }]) {
    const sending = request(`${server.base}/actors`, { method: "POST", headers: { ...api.headers, ...headers } });
    sending.on("error", () => {}).write(Buffer.alloc(headers["content-length"] ? 1 : 4_200_000, " "));
    const [response] = await once(sending, "response");
    t.equal(response.statusCode, 413);
    sending.destroy();
  }
});

t.test("a caller that hangs up half way is no fault of the server's", async (t) => {
  const own = await serve(t, world, { shutdownGraceMs: 30_000 });
  const sending = request(`${own.base}/actors`, { method: "POST", headers: { ...api.headers, "content-length": 100 } });
  await new Promise((sent) => sending.on("error", () => {}).write("{", sent));
  await own.api.get("/me");
  sending.destroy();
  await own.stop();
  t.same(world.logs, []);
});

t.test("a tenant's id may hold any character", async (t) => {
  for (const tenantId of ["a/b c?é%2F", "100%"]) {
    t.equal((await (await serve(t, world, { tenantId })).api.post("/conversations")).body.tenantId, tenantId);
  }
});

t.test("CORS is off until origins are named", async (t) => {
  const open = await serve(t, world, { corsOrigins: ["https://App.example/"] });
  const allowed = async ({ base }, origin, init) =>
    (await fetch(`${base}/me`, { ...init, headers: { origin, ...init?.headers } })).headers.get(
      "access-control-allow-origin",
    );
  const preflight = {
    method: "OPTIONS",
    headers: { "access-control-request-method": "GET", "access-control-request-headers": "authorization" },
  };
  t.equal(await allowed(server, "https://app.example", preflight), null);
  t.equal(await allowed(open, "https://app.example", preflight), "https://app.example");
  t.equal(await allowed(open, "https://app.example"), "https://app.example", "a page can read an error too");
  t.equal(await allowed(open, "https://other.example", preflight), null);
  const stream = await open.api.fetch(`/conversations/${(await world.forum()).id}/events`, {
    headers: { origin: "https://app.example" },
  });
  t.equal(stream.headers.get("access-control-allow-origin"), "https://app.example", "and a stream");
  await stream.body.cancel();
  for (const origin of ["*", "app.example", "https://*.example", "https://app.example/chat"]) {
    await t.rejects(serve(t, world, { corsOrigins: [origin] }), { name: "SetupError" }, origin);
  }
});

t.test("without its database the server answers 503, and recovers", async (t) => {
  const own = await createWorld(t);
  const { api } = await serve(t, own);
  const { db } = world;
  await db.query(`alter database ${own.db.name} allow_connections false`);
  await db.query("select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = $1", [own.db.name]);
  const down = await api.get("/me");
  await db.query(`alter database ${own.db.name} allow_connections true`);
  t.match([down.status, down.body.error.kind, down.headers.get("retry-after")], [503, "unavailable", "1"]);
  t.equal((await api.get("/me")).status, 200);
  t.notMatch(JSON.stringify(own.logs), api.secret);
});

t.test("a server that cannot start says why", async (t) => {
  const { url } = await createDatabase(t, { migrated: false });
  await t.rejects(startServer({ databaseUrl: url, port: 0 }), /yoke migrate/);
  await t.rejects(serve(t, world, { port: Number(new URL(server.url).port) }), /Cannot listen on 127.0.0.1.*in use/);
});

t.test("yoke serve listens on loopback, and takes a key from yoke key until that is revoked", async (t) => {
  const env = { DATABASE_URL: world.db.url };
  const key = (...args) => runYoke(t, ["key", ...args, "--tenant", "shop"], { env });
  const serving = spawnYoke(t, ["serve", "--port", "0"], { env });
  const { stdout: created } = await key("create", "--name", "back end");
  t.match(created, /^yoke_key_[0-9a-f]{64}\n$/);
  const [, url] = await serving.waitFor(/Listening on (http:\/\/127\.0\.0\.1:\d+)\n/);
  const status = async () =>
    (await fetch(`${url}/v1/tenants/shop/me`, { headers: { authorization: `bearer ${created.trim()}` } })).status;
  t.equal(await status(), 200);

  const { stdout: listed } = await key("list");
  t.same([listed.includes("back end"), listed.includes(created.trim())], [true, false]);
  t.match(await key("revoke", server.keyId), { code: 1, stderr: /key .* was not found/ });
  t.match(await key("revoke", /[0-9a-f-]{36}/.exec(listed)[0]), { code: 0 });
  t.equal(await status(), 401);
  serving.child.kill("SIGTERM");
  t.equal((await serving.exited).code, 0);
});
