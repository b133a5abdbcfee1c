import t from "tap";
import { createFolder, spawnYoke } from "../support/cli.js";
import { advanceClock } from "../support/clock.js";
import { openEvents } from "../support/events.js";
import { apiOf, serve } from "../support/server.js";
import { until } from "../support/until.js";
import { createWorld, text } from "../support/world.js";

t.setTimeout(180_000);
const world = await createWorld(t);
const { limits } = world.yoke;
const env = { YOKE_STORAGE_DIR: createFolder(t) };
const urls = [(await serve(t, world, { env })).url, (await serve(t, world, { env })).url];

let tenants = 0;
/** A tenant with these limits. Ada has a token on each of two servers, minted by different keys. */
async function tenantWith(changes, serverUrls = urls) {
  const tenantId = `tenant${tenants++}`;
  for (const [name, value] of Object.entries(changes)) await limits.set(name, value, { tenantId });
  const forum = await world.forum({ tenantId, agents: [] });
  const servers = await Promise.all(serverUrls.map((url) => apiOf(world, url, tenantId)));
  const adas = await Promise.all(servers.map((server) => server.asActor(forum.user.actor.id)));
  const bob = await servers[0].asActor((await forum.join("Bob")).actor.id);
  const post = (caller, words = "hi") => caller.post(`/conversations/${forum.id}/messages`, { body: text(words) });
  return { forum, adas, bob, api: servers[0].api, post };
}
const count = (answers, wanted) => answers.filter(({ status }) => status === wanted).length;

t.test("by default an actor makes 120 posts a minute, over all its tokens and servers", async (t) => {
  const { forum, adas, bob, api, post } = await tenantWith({});
  const startedAt = Date.now();
  const answers = await Promise.all(Array.from({ length: 200 }, (_, index) => post(adas[index % 2])));
  const restored = Math.ceil((Date.now() - startedAt) / 500);
  const stored = count(answers, 201);
  t.ok(stored >= 120 && stored <= 120 + restored, `${stored} were stored`);
  t.same([count(answers, 429), (await forum.messages()).length], [200 - stored, stored]);
  t.same([(await post(bob)).status, (await post(api)).status], [201, 201], "others are not affected");
});

t.test("each rate is refused with the time until it allows one more", async (t) => {
  const { forum, adas, post } = await tenantWith({ posts: 1, branches: 1, searches: 1, uploads: 1 });
  const { id: forkedFromMessageId } = await forum.say("hello");
  const requests = {
    posts: post,
    branches: (ada) => ada.post(`/conversations/${forum.id}/branches`, { forkedFromMessageId }),
    searches: (ada) => ada.get("/search?query=hello"),
    uploads: (ada) => ada.post("/blobs", "bytes"),
  };
  for (const [name, request] of Object.entries(requests)) {
    t.ok((await request(adas[0])).status < 300, name);
    const { status, headers, body } = await request(adas[1]);
    const error = { code: "YK429", kind: "too_many_requests", message: `an actor may make 1 ${name} a minute` };
    t.same([status, body], [429, { error }]);
    const seconds = Number(headers.get("retry-after"));
    t.ok(seconds > 30 && seconds <= 60);
    await advanceClock(world.db, `${seconds} seconds`);
    t.ok((await request(adas[1])).status < 300, "the refusal itself did not count");
  }
});

t.test("a chat's message counts as a post, and as a stream", async (t) => {
  const { forum, adas, post } = await tenantWith({ posts: 2, streams: 1 });
  async function chat(id) {
    const body = JSON.stringify({ id: forum.id, messages: [{ id, role: "user", ...text("hi") }] });
    return (await adas[0].fetch("/chat", { method: "POST", body })).text();
  }
  const stream = await openEvents(t, adas[1], forum.id);
  t.match(await chat("a"), /may have 1 streams open/);
  stream.close();
  await until(async () => (await chat("b")).includes("[DONE]"));
  t.equal((await post(adas[1])).status, 201);
  await until(async () => /2 posts a minute/.test(await chat("c")));
  t.equal((await forum.messages()).length, 2);
});

t.test("every route by which a token can add something names a limit", async (t) => {
  const { routes } = await import("../../dist/http/routes/index.js");
  const unlimited = routes.filter(({ access, method, limit }) => access === "member" && method !== "get" && !limit);
  t.same(
    unlimited.map(({ name }) => name),
    ["leaveParticipant"],
  );
  const names = (await limits.list()).map(({ name }) => name);
  t.ok(routes.every(({ limit }) => !limit || names.includes(limit)));
});

t.test("open streams are counted across servers, and a dead server's lapse", { timeout: 90_000 }, async (t) => {
  const doomed = spawnYoke(t, ["serve", "--port", "0"], { env: { DATABASE_URL: world.db.url } });
  const [, doomedUrl] = await doomed.waitFor(/Listening on (\S+)\n/);
  const { forum, adas, bob } = await tenantWith({ streams: 2 }, [urls[0], doomedUrl]);
  const open = (caller) => openEvents(t, caller, forum.id);
  const [first] = [await open(adas[0]), await open(adas[1])];
  await t.rejects(open(adas[0]), /429.*may have 2 streams open/);
  await open(bob);
  first.close();
  await until(() => open(adas[1]).catch(() => {}));

  doomed.child.kill("SIGKILL");
  await doomed.exited;
  await t.rejects(open(adas[0]), /429/);
  await advanceClock(world.db, "31 seconds");
  await t.resolves(Promise.all([open(adas[0]), open(adas[0])]));
});

t.test("a stream that stays open is renewed, and so goes on counting", { timeout: 90_000 }, async (t) => {
  const { forum, adas } = await tenantWith({ streams: 1 });
  await openEvents(t, adas[0], forum.id);
  await advanceClock(world.db, "1 minute");
  const renewed =
    "select from yoke_private.limit_streams where tenant_id = $1 and renewed_at > yoke_private.now() - $2::interval";
  await until(() => world.db.one(renewed, [forum.tenantId, "30 seconds"]), { intervalMs: 200 });
  await t.rejects(openEvents(t, adas[1], forum.id), /429/);
});

t.test("a tenant's limit wins over the installation's, and both can be taken back", async (t) => {
  const [usual, own] = [await tenantWith({}), await tenantWith({ body_bytes: 5000 })];
  const sizes = async () =>
    (await Promise.all([usual, own].map(({ post, adas }) => post(adas[0], "x".repeat(2000))))).map(
      ({ status }) => status,
    );
  await limits.set("body_bytes", 1000);
  t.same(await sizes(), [413, 201]);
  t.equal((await usual.post(usual.api, "x".repeat(2000))).status, 201, "a key is not bound by it");
  await limits.set("body_bytes", null, { tenantId: own.forum.tenantId });
  t.same(await sizes(), [413, 413]);
  await limits.set("body_bytes", null);
  t.same(await sizes(), [201, 201]);
  t.same(Object.fromEntries((await limits.list()).map(Object.values)), {
    ...{ posts: 120, branches: 30, searches: 120, uploads: 60, streams: 32, body_bytes: 2 * 2 ** 20 },
  });
  await t.rejects(limits.set("post", 1), { code: "YK400", message: /one of body_bytes, branches, posts/ });
  await t.rejects(limits.set("posts", 0), { code: "YK400" });
  await t.rejects(limits.set("posts", 1, { tenantId: "" }), { code: "YK400" });
});

t.test("a tenant's deletion that has yet to commit holds up nobody else's requests", async (t) => {
  const [going, staying] = [await tenantWith({}), await tenantWith({})];
  await going.post(going.adas[0]);
  const app = await world.db.connect();
  await app.query("begin");
  await app.query("select yoke.tenant_delete($1)", [going.forum.tenantId]);
  t.equal((await going.post(going.adas[0])).status, 429);
  t.equal((await staying.post(staying.adas[0])).status, 201);
  await app.query("commit");
});
