import t from "tap";
import { serve } from "../support/server.js";
import { createWorld } from "../support/world.js";

async function setUp(t) {
  const world = await createWorld(t);
  const forum = await world.forum();
  return { world, forum, memories: forum.tenant.memories, adaId: forum.user.actor.id };
}

t.test("a memory is replaced under its key, listed in pages and deleted", async (t) => {
  const { memories, adaId } = await setUp(t);
  const first = await memories.put(adaId, "drink", "Tea");
  t.match(first, { actorId: adaId, key: "drink", text: "Tea", writtenBy: "app", sourceMessageId: null });
  t.same(await memories.put(adaId, "drink", "Tea"), first, "the same again changes nothing");
  await memories.put(adaId, "city", "Oslo");
  await memories.put(adaId, "drink", "Coffee");
  const [newest] = await memories.list(adaId, { maxRows: 1 });
  t.equal(newest.text, "Coffee");
  t.match(await memories.list(adaId, { beforeId: newest.id }), { length: 1, 0: { text: "Oslo" } });
  await memories.delete(adaId, "drink");
  await memories.delete(adaId, "drink");
  t.match(await memories.list(adaId), { length: 1, 0: { key: "city" } });
});

t.test("bad input and input past a limit are refused, also when writers race", async (t) => {
  const { forum, memories, adaId } = await setUp(t);
  await t.rejects(memories.put(adaId, "", "Tea"), /key must not be empty/);
  await t.rejects(memories.put(adaId, "k".repeat(256), "Tea"), /the limit is 255/);
  await t.rejects(memories.put(adaId, "drink", " \n"), /must not be blank/);
  await t.rejects(memories.put(adaId, "drink", "茶".repeat(1001)), /1001 characters long; the limit is 1000/);
  await t.rejects(memories.put(forum.agent.actorId, "drink", "Tea"), /is an agent/);
  const puts = Array.from({ length: 110 }, (_, at) => memories.put(adaId, `key ${at}`, "茶".repeat(1000)));
  const refused = (await Promise.allSettled(puts)).filter(({ status }) => status === "rejected");
  t.equal(refused.length, 10);
  t.match(refused[0].reason.message, /has 100 memories, which is the limit/);
  const [{ key }] = await memories.list(adaId);
  t.match(await memories.put(adaId, key, "Tea"), { text: "Tea" }, "one can still be replaced");
});

t.test("a memory goes with its source message, and with that message's forum", async (t) => {
  const { world, forum, memories, adaId } = await setUp(t);
  const other = await world.forum();
  const [drink, city] = [await forum.say("I like tea"), await other.say("I live in Oslo")];
  await memories.put(adaId, "drink", "Tea", { sourceMessageId: drink.id });
  await memories.put(adaId, "city", "Oslo", { sourceMessageId: city.id });
  await memories.put(adaId, "plan", "Pro");
  const keys = async () => (await memories.list(adaId)).map(({ key }) => key);
  await forum.conversations.eraseMessage(drink.id);
  t.same(await keys(), ["plan", "city"]);
  await t.rejects(memories.put(adaId, "drink", "Tea", { sourceMessageId: drink.id }), /has been erased/);
  await forum.conversations.delete(other.id);
  t.same(await keys(), ["plan"]);
});

t.test("a member uses its own memories, and neither reads nor changes the app's", async (t) => {
  const { world, forum, memories, adaId } = await setUp(t);
  const bob = await forum.join("Bob");
  const { api, asActor } = await serve(t, world);
  const ada = await asActor(adaId);
  const path = `/actors/${adaId}/memories`;
  t.match(await api.put(`${path}/risk`, { text: "Often asks for refunds" }), { body: { writtenBy: "app" } });
  t.match(await ada.put(`${path}/hot%20drink%2Fs`, { text: "Tea" }), {
    body: { key: "hot drink/s", writtenBy: "member" },
  });
  await memories.put(bob.actor.id, "drink", "Milk");
  t.match((await ada.get(path)).body.items, { length: 1, 0: { text: "Tea" } });
  t.equal((await api.get(path)).body.items.length, 2);
  t.equal((await ada.put(`${path}/risk`, { text: "None" })).status, 403);
  t.equal((await ada.delete(`${path}/risk`)).status, 403);
  t.equal((await ada.get(`/actors/${bob.actor.id}/memories`)).status, 403);
  t.equal((await ada.put(`/actors/${bob.actor.id}/memories/drink`, { text: "Gin" })).status, 403);
  const elsewhere = await forum.conversations.create();
  const hidden = await forum.conversations.postMessage(elsewhere.id, { parts: [{ type: "text", text: "Hi" }] });
  t.equal((await ada.put(`${path}/city`, { text: "Oslo", sourceMessageId: hidden.id })).status, 403);

  const connection = await world.db.connect();
  await connection.query("grant usage on schema yoke to pg_monitor; select yoke.access_grant('pg_monitor', 'member')");
  await connection.query(`set role pg_monitor; set yoke.tenant_id = 'acme'; set yoke.actor_id = '${adaId}'`);
  t.same((await connection.query("select text from yoke.memories")).rows, [{ text: "Tea" }]);

  await memories.put(adaId, "hot drink/s", "Tea");
  t.same((await ada.get(path)).body.items, [], "the app takes over a key that it writes");
});
