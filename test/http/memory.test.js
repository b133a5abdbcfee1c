// A real `yoke serve` with a heap of 512 MB, and callers that would fill it.
import { setTimeout as sleep } from "node:timers/promises";
import t from "tap";
import { spawnYoke } from "../support/cli.js";
import { openEvents } from "../support/events.js";
import { apiOf, serve } from "../support/server.js";
import { rawRequest } from "../support/sockets.js";
import { until } from "../support/until.js";
import { createWorld, latch, text } from "../support/world.js";

t.setTimeout(240_000);
const timeout = 120_000;
const world = await createWorld(t);
const env = { DATABASE_URL: world.db.url, NODE_OPTIONS: "--max-old-space-size=512" };
const serving = spawnYoke(t, ["serve", "--port", "0"], { env });
const [, url] = await serving.waitFor(/Listening on (\S+)\n/);

let tenants = 0;
/** A tenant of its own, with a forum, a key, and tokens for Ada and Bob. */
async function tenantOn(server, options) {
  const tenantId = `tenant${tenants++}`;
  const forum = await world.forum({ tenantId, agents: [], ...options });
  const { api, base, asActor } = await apiOf(world, server, tenantId);
  const [ada, bob] = [await asActor(forum.user.actor.id), await asActor((await forum.join("Bob")).actor.id)];
  return { forum, api, base, ada, bob, messages: `/conversations/${forum.id}/messages` };
}
const other = await tenantOn(url);
const canPost = async (caller, path) => (await caller.post(path, { body: text("x".repeat(500_000)) })).status === 201;
const times = (count, make) => Array.from({ length: count }, make);
const statuses = (answers) => [...new Set(answers.map(({ status }) => status))].sort();
const emptyObjects = (bytes) => `[${"{},".repeat(bytes / 3)}{}]`;

t.test("eight 4 MiB bodies of empty objects are refused, from a token or a key", { timeout }, async (t) => {
  const { api, ada, messages } = await tenantOn(url);
  for (const [caller, bytes, message] of [
    [ada, 4_190_000, /limit of 2097152 bytes/],
    [ada, 2_090_000, /limit of 250000 keys and values/],
    [api, 4_190_000, /limit of 250000 keys and values/],
  ]) {
    const body = `{"body": ${emptyObjects(bytes)}}`;
    const answers = await Promise.all(times(8, () => caller.fetch(messages, { method: "POST", body })));
    t.same(statuses(answers), [413]);
    t.match((await answers[0].json()).error.message, message);
  }
});

t.test("bodies count for what they swell to, while they wait for a lock", { timeout }, async (t) => {
  const { forum, api, messages } = await tenantOn(url);
  const app = await world.db.connect();
  await app.query("begin");
  await app.query("select from yoke.conversations where id = $1 for update", [forum.id]);
  const body = `{"body": {"parts": [{"type": "text", "text": "", "providerData": ${emptyObjects(180_000)}}]}}`;
  const answers = [];
  const sent = times(30, async () => answers.push(await api.fetch(messages, { method: "POST", body })));
  await until(() => answers.length >= 10);
  t.same([statuses(answers), answers[0].headers.get("retry-after")], [[429], "1"], "5 MB of them fill the share");
  t.ok(await canPost(other.ada, other.messages));
  await app.query("commit");
  await Promise.all(sent);
  t.same(statuses(answers), [201, 429]);
});

t.test("300 bodies that stall take only their sender's share", { timeout }, async (t) => {
  const { base, api, ada, bob, messages } = await tenantOn(url);
  const body = Buffer.alloc(1_000_000, " ");
  const stall = ({ secret }) =>
    times(300, () => rawRequest(t, base, secret, messages, { method: "POST", body, declared: 2_000_000 }));
  const held = (requests) => requests.filter(({ status, socket }) => !status && !socket.destroyed).length;

  const adas = stall(ada);
  await until(() => held(adas) <= 64);
  t.same(statuses(adas), [429, undefined]);
  t.ok(await canPost(bob, messages), "another actor of the tenant");
  const keys = stall(api);
  await until(() => held(keys) + held(adas) <= 150);
  t.ok(await canPost(other.ada, other.messages), "another tenant");
  for (const { socket } of [...adas, ...keys]) socket.destroy();
  await until(() => canPost(ada, messages), { intervalMs: 500 });
});

t.test("a list of large rows comes in short pages, with each row once", { timeout }, async (t) => {
  const { forum, api, ada, messages } = await tenantOn(url);
  const ids = await world.db.query(
    `select c.id from generate_series(1, 40) n,
       yoke.conversation_create($1, jsonb_build_object('a', repeat('x', 500000)), n::text) c order by 1 desc`,
    [forum.tenantId],
  );
  async function pages(caller, path) {
    const all = [];
    for (let cursor = ""; cursor !== null; ) {
      const { body } = await caller.get(`${path}?limit=1000${cursor && `&cursor=${cursor}`}`);
      all.push(body.items);
      cursor = body.nextCursor;
    }
    return all;
  }
  const listed = await pages(api, "/conversations");
  t.same(
    listed.flat().map(({ id }) => id),
    [...ids.map(({ id }) => id), forum.id],
  );
  t.ok(listed.every(({ length }) => length <= 13));

  // Together they are far under a page's 4 MiB, until they are parsed.
  const part = { type: "text", text: "", providerData: times(40_000, () => ({})) };
  for (let count = 0; count < 5; count++) await forum.say({ parts: [part] });
  t.same(
    (await pages(ada, messages)).map((page) => page.map(({ seq }) => seq)),
    [[4, 5], [2, 3], [1]],
  );
});

t.test("answers and streams that nobody reads take only their reader's share", { timeout }, async (t) => {
  const { forum, base, api, ada, bob, messages } = await tenantOn(url);
  for (let count = 0; count < 20; count++) await forum.say(`北${"x".repeat(1_000_000)}`);
  const pages = times(30, () => rawRequest(t, base, ada.secret, messages));
  await until(() => pages.every(({ status }) => status));
  t.same(statuses(pages), [200, 429]);
  t.equal((await bob.get(messages)).status, 200, "another actor of the tenant");
  for (const { socket } of pages) socket.destroy();

  // Each would hold a page of 15 MB.
  const streams = times(80, () => rawRequest(t, base, api.secret, `/conversations/${forum.id}/events`));
  await until(() => streams.every(({ status }) => status));
  await until(async () => (await api.get(messages)).status === 429);
  t.ok(await canPost(other.ada, other.messages), "another tenant");
  const reader = await until(() => openEvents(t, api, forum.id).catch(() => {}));
  for (const { socket } of streams) socket.destroy();
  await reader.first("message", ({ seq }) => seq === 20);
  t.equal(reader.all("message").length, 20, "a stream that had to wait gets everything");
});

t.test("the server has outlived all that, and logged nothing", async (t) => {
  t.same([serving.child.exitCode, serving.stderr], [null, ""]);
});

t.test("a sender or a reader that stalls is dropped", { timeout }, async (t) => {
  const server = await serve(t, world, { stalledReaderMs: 300, memoryBytes: 2 ** 26 });
  const { forum, base, ada, messages } = await tenantOn(server.url);
  const sender = rawRequest(t, base, ada.secret, messages, { method: "POST", body: "{", declared: 100 });
  await until(() => sender.socket.destroyed);
  t.equal(sender.status, undefined);

  // The share has room for one such page. The kernel may take the whole of the first, but not of two.
  for (let count = 0; count < 5; count++) await forum.say("x".repeat(1_000_000));
  const reader = rawRequest(t, base, ada.secret, messages);
  await until(() => reader.status);
  await until(async () => (await ada.get(messages)).status === 200, { intervalMs: 200 });
  t.equal(reader.status, 200);
});

t.test("a connection whose body was refused unread serves the next request", { timeout }, async (t) => {
  const { base, ada, messages } = await tenantOn(url);
  const refused = rawRequest(t, base, ada.secret, messages, { method: "POST", declared: 3_000_000 });
  t.equal(await until(() => refused.status), 413);
  // The wait is the input here: the rest comes late, as it does on a slow line.
  await sleep(700);
  let answer = "";
  refused.socket.on("data", (chunk) => (answer += chunk)).resume();
  refused.socket.write(`${" ".repeat(3_000_000)}GET /healthz HTTP/1.1\r\nHost: yoke\r\n\r\n`);
  await until(() => answer.includes("200 OK") || refused.socket.destroyed);
  t.match(answer, "200 OK");
});

t.test("streams that were asked for on one connection all end with it", { timeout }, async (t) => {
  const { forum, base, ada } = await tenantOn(url);
  const counted = async () =>
    (await world.db.query("select from yoke_private.limit_streams where tenant_id = $1", [forum.tenantId])).length;
  const { socket } = rawRequest(t, base, ada.secret, `/conversations/${forum.id}/events`, { times: 5 });
  await until(async () => (await counted()) === 5);
  socket.destroy();
  await until(async () => (await counted()) === 0);
  const flood = rawRequest(t, url, "none", "/openapi.json", { times: 500 });
  await until(() => flood.socket.destroyed || void flood.socket.resume());
  t.ok(flood.socket.bytesRead < 5_000_000, "and a flood of them is cut off");
});

t.test("drafts give way when the tenant's share is full, and the answer still comes", { timeout }, async (t) => {
  const server = await serve(t, world, { memoryBytes: 2 ** 26, stalledReaderMs: timeout });
  const [more, done] = [latch(), latch()];
  const long = "x".repeat(900_000);
  async function model({ onText }) {
    onText("Well");
    await more;
    onText(long);
    await done;
    return text(`Well${long}`);
  }
  await world.worker({ agents: { agent: { model } } });
  const { forum, base, api, messages } = await tenantOn(server.url, { agents: ["agent"] });
  const stream = await openEvents(t, api, forum.id);
  await forum.say("Hello");
  await stream.first("draft");

  const body = Buffer.alloc(500_000, " ");
  const stall = () => rawRequest(t, base, api.secret, messages, { method: "POST", body, declared: 600_000 });
  // Nearly the whole share at once, and then the rest.
  const stalled = times(58, stall);
  await until(() => stalled.push(stall()) && stalled.some(({ status }) => status === 429));
  more.resolve();
  t.match(await stream.first("draft-end"), { messageId: null });
  for (const { socket } of stalled) socket.destroy();
  done.resolve();
  t.equal((await stream.first("message", ({ seq }) => seq === 2)).body.parts[0].text.length, 900_004);
});
