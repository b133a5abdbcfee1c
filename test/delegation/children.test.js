import t from "tap";
import { createStore, rowsHolding } from "../support/sql.js";

const { db, begin, ...api } = await createStore(t);
const childOf = ({ id }, key) => api.one("conversation_create_child", { parent_id: id, key });
const placeOf = ({ id }) => db.one("select * from yoke.child_conversations where id = $1", [id]);
const ids = (rows) => rows.map(({ id }) => id);

t.test("a key is unique within its parent, and no lookup of a forum finds it", async (t) => {
  const [first, second] = [await api.forum(), await api.forum()];
  const notes = await childOf(first, "notes");
  t.equal(notes.key, "notes");
  t.match(await placeOf(notes), { key: "notes", parent_id: first.id, root_id: first.id });
  t.equal((await childOf(first, "notes")).id, notes.id);
  t.not((await childOf(second, "notes")).id, notes.id);
  t.not((await childOf(first)).id, (await childOf(first)).id);

  t.same(await api.many("conversation_list", { key: "notes" }), []);
  const forum = await api.one("conversation_create", { key: "notes" });
  t.equal(await placeOf(forum), undefined);
  t.equal((await api.one("conversation_create", { key: "notes" })).id, forum.id);
  t.same(ids(await api.many("conversation_list", { key: "notes" })), [forum.id]);
  t.same(ids(await api.many("conversation_list")), [forum.id, second.id, first.id]);

  const page = await api.many("conversation_list_children", { parent_id: first.id, max_rows: 2 });
  t.same(ids(await api.many("conversation_list_children", { parent_id: first.id, before_id: page[1].id })), [notes.id]);
});

t.test("a child has its own members, and is left out unless it is named", async (t) => {
  const ada = await api.forum();
  const notes = await childOf(ada, "notes");
  await db.query("select yoke.stream_subscribe('plain')");
  await db.query("select yoke.stream_subscribe('all', include_monologues => true)");
  await api.one("stream_subscribe", { name: "named", conversation_id: notes.id });
  const grace = await api.join(notes.id, "Grace");
  const note = await grace.post("a difficult customer");

  const viewing = (who) => ({ conversation_id: notes.id, viewer_actor_id: who.stint.actor_id });
  await t.rejects(api.many("conversation_list_messages", viewing(ada)), { code: "YK403" });
  t.same(await api.many("conversation_list", { actor_id: grace.stint.actor_id }), []);
  const search = { ...viewing(grace), query: "difficult" };
  t.same(ids(await api.many("conversation_search", search)), [note.id]);
  t.same(await api.many("conversation_search", { ...search, conversation_id: null }), []);

  const pulled = async (name) => ids(await db.query("select * from yoke.stream_pull($1)", [name]));
  t.same([await pulled("plain"), await pulled("all"), await pulled("named")], [[], [note.id], [note.id]]);
});

t.test("children go three deep, never under a monologue, and all go with their forum", async (t) => {
  const forum = await api.forum();
  const agent = await api.addAgent(forum.id);
  await t.rejects(childOf({ id: agent.stint.metadata.monologueId }), { code: "YK400" });
  await t.rejects(childOf(forum, ""), { code: "YK400" });
  const third = await childOf(await childOf(await childOf(forum)));
  t.equal((await placeOf(third)).root_id, forum.id);
  await t.rejects(childOf(third), { code: "YK413" });

  await api.addAgent(third.id);
  await (await api.join(third.id, "Grace")).post("hello");
  await api.one("conversation_delete", { conversation_id: forum.id });
  t.same(await rowsHolding(db, third.id), {});
});

for (const [name, args] of [
  ["conversation_delete", (forum) => ({ conversation_id: forum.id })],
  ["tenant_delete", () => ({})],
]) {
  t.test(`${name} takes a child that is created while it waits`, async (t) => {
    const forum = await api.forum();
    const parent = await childOf(forum);
    const [creator, deleter] = [await begin(), await begin()];
    const child = await creator.one("conversation_create_child", { parent_id: parent.id });
    const deleted = deleter.one(name, args(forum));
    await deleter.blocked();
    await creator.commit();
    await deleted;
    await deleter.commit();
    t.same(await rowsHolding(db, child.id), {});
  });
}

t.test("two who create one key at once get one child", async (t) => {
  const args = { parent_id: (await api.forum()).id, key: "notes" };
  const [first, second] = [await begin(), await begin()];
  const child = await first.one("conversation_create_child", args);
  const again = second.one("conversation_create_child", args);
  await second.blocked();
  await first.commit();
  t.equal((await again).id, child.id);
  await second.commit();
});
