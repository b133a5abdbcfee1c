import t from "tap";
import { apiOf, serve } from "../support/server.js";
import { until } from "../support/until.js";
import { call, createWorld, text } from "../support/world.js";

t.setTimeout(240_000);
const world = await createWorld(t);
const { url } = await serve(t, world);

async function tenantOf(tenantId, agents = []) {
  const forum = await world.forum({ tenantId, agents });
  const { api, asActor } = await apiOf(world, url, tenantId);
  const [ada, bob] = [await asActor(forum.user.actor.id), await asActor((await forum.join("Bob")).actor.id)];
  const post = async (caller) =>
    (await caller.post(`/conversations/${forum.id}/messages`, { body: text("hi") })).status;
  return { forum, api, ada, bob, post };
}
const other = await tenantOf("other");
const times = (count, make) => Array.from({ length: count }, make);
const statements = (condition) =>
  world.db.query(
    `select pid from pg_stat_activity
     where datname = current_database() and application_name = 'yoke serve' and state = 'active' and ${condition}`,
  );

/** Keeps the rows that `sql` locks until `release` is called or the test ends. */
async function lock(t, sql, values) {
  const app = await world.db.connect();
  await app.query("begin");
  await app.query(sql, values);
  const release = () => app.query("rollback");
  t.teardown(release);
  return release;
}

t.test("16 searches of near misses in thirty 1 MB posts hold up nobody else", { timeout: 200_000 }, async (t) => {
  const { forum, ada, bob, post } = await tenantOf("searching");
  // Every word is there, so the index cannot rule a message out, and no phrase is.
  await Promise.all(times(30, () => forum.say(`b c ${"a ".repeat(500_000)}`)));
  const query = times(35, () => '"a a a b"').join(" or ");
  const answers = [];
  const searches = times(16, async () => answers.push(await ada.get(`/search?query=${encodeURIComponent(query)}`)));
  await until(async () => (await statements("query like '%conversation_search%'")).length > 0);

  t.same([await other.post(other.ada), await post(bob)], [201, 201]);
  t.equal((await other.ada.get("/search?query=hi")).body.items.length, 1);
  t.equal((await bob.get("/search?query=hi")).body.items.length, 1);
  t.ok(answers.length < 16, "they did not wait for the searches");
  t.ok((await statements("query like '%conversation_search%'")).length <= 1, "an actor runs one at a time");

  await until(() => answers.length > 0);
  t.match(answers[0], { status: 413, body: { error: { message: /read text for 2 seconds|needs over 5000 ms/ } } });
  await forum.conversations.delete(forum.id);
  await Promise.all(searches);
});

t.test("a search that is slow for any other reason is cancelled", { timeout: 60_000 }, async (t) => {
  const { forum, api } = await tenantOf("cancelled");
  await lock(t, "lock table yoke.participants");
  const { status, body } = await api.get(`/search?query=hi&viewerActorId=${forum.user.actor.id}`);
  t.same([status, body.error.message], [413, "the request needs over 5000 ms of the database: ask for less"]);
});

t.test("a key whose statements all wait leaves connections for other tenants", async (t) => {
  const { forum, api } = await tenantOf("waiting");
  const release = await lock(t, "select from yoke.actors where id = $1 for update", [forum.user.actor.id]);
  const updates = times(40, () => api.put(`/actors/${forum.user.actor.id}`, { metadata: {} }));
  await until(async () => (await statements("wait_event_type = 'Lock'")).length >= 9);
  t.same([await other.post(other.ada), (await other.api.get("/conversations")).status], [201, 200]);
  t.equal((await statements("wait_event_type = 'Lock'")).length, 9);
  await release();
  t.ok((await Promise.all(updates)).every(({ status }) => status === 200));
});

t.test("a token whose statements all wait leaves connections for the rest of its tenant", async (t) => {
  const { forum, ada, bob, post } = await tenantOf("crowded");
  const { id: forkedFromMessageId } = await forum.say("hello");
  const release = await lock(t, "select from yoke.messages where id = $1 for update", [forkedFromMessageId]);
  const branches = times(25, () => ada.post(`/conversations/${forum.id}/branches`, { forkedFromMessageId }));
  await until(async () => (await statements("wait_event_type = 'Lock'")).length >= 4);
  t.same([await post(bob), (await bob.get("/conversations")).status], [201, 200]);
  await release();
  t.ok((await Promise.all(branches)).every(({ status }) => status === 201));
});

t.test("a claim of more than fits in an answer takes only the calls that it returns", async (t) => {
  const { forum, api } = await tenantOf("claiming", ["agent"]);
  await world.yoke.tools.define("print", { description: "Prints" });
  const model = async () => ({ parts: [call("print", { pages: Array(70_000).fill(0) })] });
  await world.worker({ agents: { agent: { model, tools: ["print"] } } });
  const forums = [forum, ...(await Promise.all(times(3, () => world.forum({ tenantId: "claiming" }))))];
  await Promise.all(forums.map(async (one) => (await one.say("Print")) && one.turnWith("waiting")));
  const claim = async () => (await api.post("/tool-calls/claim", { names: ["print"], maxRows: 100 })).body.items;
  t.match(
    [await claim(), await claim(), await claim()].map((calls) => calls.map(({ attempts }) => attempts).join()),
    [/^1,1$/, /^1,1$/, /^$/],
  );
});
