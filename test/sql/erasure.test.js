import t from "tap";
import { advanceClock } from "../support/clock.js";
import { allTables, createStore, relation, rowsHolding, text } from "../support/sql.js";
import { until } from "../support/until.js";
import { call, createWorld, latch } from "../support/world.js";
import { addWorkInProgress, populate, startAgents } from "./access-fixture.js";

t.setTimeout(240_000);
const slow = { timeout: 120_000 };
const store = await createStore(t);
const { db, begin } = store;
const erase = (api, { id }) => api.one("conversation_erase_message", { message_id: id });
const remove = (api, { id }) => api.one("conversation_delete", { conversation_id: id });
const shown = async (forum) => (await forum.list()).map(({ seq, body }) => `${seq} ${body.parts[0]?.text ?? "-"}`);
const hasBlob = async ({ id }) => (await db.query("select from yoke.blobs where id = $1", [id])).length > 0;
const showing = ({ id }) => ({ parts: [{ type: "image", blobId: id }] });

t.test("a message, its edits and its mirrors become tombstones; replies and the order stay", async (t) => {
  const [ada, other] = [await store.forum(), await store.forum()];
  const body = text("pin 4471", { clientMsgId: "1" });
  const original = await ada.post(body);
  const edit = await ada.post("pin 4471!", { type: "edit", relations: relation("edit", original) });
  await ada.post("pin 4471?", { type: "edit", relations: relation("edit", edit) });
  await ada.post("thanks", { relations: relation("reply", original) });
  const mirror = await other.post("pin 4471", { relations: relation("mirror", edit) });
  await other.post("pin 4471", { relations: relation("mirror", mirror) });

  const tombstone = await erase(store, original);
  t.strictSame(tombstone.body, { parts: [] });
  t.type(tombstone.erased_at, Date);
  t.same(
    [await shown(ada), await shown(other)],
    [
      ["1 -", "2 -", "3 -", "4 thanks"],
      ["1 -", "2 -"],
    ],
  );
  t.same(await erase(store, original), tombstone, "erasing again changes nothing");
  t.same(await ada.post(body), tombstone, "a late retry of the post does not bring it back");
  for (const type of ["edit", "mirror"]) {
    await t.rejects(ada.post("pin 4471", { relations: relation(type, original) }), {
      code: "YK409",
      message: /erased/,
    });
  }
  t.same(await rowsHolding(db, "pin 4471"), {});
  t.equal((await db.query("select from yoke.stream where type = 'conversation.message.erased'")).length, 5);
});

t.test("erasing an edit or a mirror leaves the original", async (t) => {
  const ada = await store.forum();
  const original = await ada.post("kept");
  for (const type of ["edit", "mirror"])
    await erase(store, await ada.post("x", { relations: relation(type, original) }));
  t.same(await shown(ada), ["1 kept", "2 -", "3 -"]);
});

t.test("a blob goes with the last message that uses it", async (t) => {
  const [ada, other] = [await store.forum(), await store.forum()];
  const [erased, deleted] = [await store.blob("erased"), await store.blob("deleted")];
  const messages = [await ada.post(showing(erased)), await other.post(showing(erased))];
  await Promise.all([ada, other].map((forum) => forum.post(showing(deleted))));
  await erase(store, messages[0]);
  await remove(store, ada);
  t.same([await hasBlob(erased), await hasBlob(deleted)], [true, true]);
  await erase(store, messages[1]);
  t.same([await hasBlob(erased), await hasBlob(deleted)], [false, true]);
  await remove(store, other);
  t.equal(await hasBlob(deleted), false);
});

for (const [name, wipe] of [
  ["an erasure", (api, _, message) => erase(api, message)],
  ["a deletion", (api, forum) => remove(api, forum)],
]) {
  t.test(`${name} waits for a mirror that is being posted, and takes it too`, async (t) => {
    const [ada, other] = [await store.forum(), await store.forum()];
    const original = await ada.post("pin 9902");
    const [mirroring, wiping] = [await begin(), await begin()];
    await mirroring.as(other.stint).post("pin 9902", { relations: relation("mirror", original) });
    const wiped = wipe(wiping, ada, original);
    await wiping.blocked();
    await mirroring.commit();
    await wiped;
    await wiping.commit();
    t.same(await shown(other), ["1 -"]);
  });

  t.test(`a mirror that waited for ${name} is refused`, async (t) => {
    const [ada, other] = [await store.forum(), await store.forum()];
    const original = await ada.post("x");
    const [mirroring, wiping] = [await begin(), await begin()];
    await wipe(wiping, ada, original);
    const refused = t.rejects(mirroring.as(other.stint).post("x", { relations: relation("mirror", original) }), {
      code: "YK409",
    });
    await mirroring.blocked();
    await wiping.commit();
    await refused;
    await mirroring.rollback();
  });
}

t.test("what is erased is in no table and no later prompt, wherever the worker had got to", slow, async (t) => {
  const world = await createWorld(t);
  const prompts = [];
  let held;
  const model = async ({ messages }) => {
    prompts.push(JSON.stringify(messages));
    await held;
    return text("noted");
  };
  const [quiet, settledForum, thinking] = [
    await world.forum(),
    await world.forum({ agents: ["agent", "second"] }),
    await world.forum(),
  ];
  await quiet.conversations.eraseMessage((await quiet.say("pin 4471")).id);
  await world.worker({ agents: { agent: { model }, second: { model } } });
  await world.settled();
  t.same(prompts, [], "erased before it was copied");

  const original = await settledForum.say("pin 4471");
  const edit = await settledForum.say("pin 4471, I mean", { type: "edit", relations: relation("edit", original) });
  const branch = await settledForum.conversations.createBranch(settledForum.id, edit.id);
  await settledForum.say("and here?", { branchId: branch.id });
  await world.settled();
  t.ok((await rowsHolding(world.db, "pin 4471"))["yoke.messages"].length >= 10, "copied to each agent and branch");
  await settledForum.conversations.eraseMessage(original.id);

  held = latch();
  const calls = prompts.length;
  const inFlight = await thinking.say("pin 4471");
  await until(() => prompts.length > calls);
  await thinking.conversations.eraseMessage(inFlight.id);
  held.resolve();
  await world.settled();
  t.same(await thinking.texts(), [""], "a turn with nothing left to answer says nothing");

  const racing = await Promise.all(Array.from({ length: 8 }, () => world.forum()));
  await Promise.all(
    racing.map(async (forum, lead) => {
      for (let round = 0; round < 4; round++) {
        const { id } = await forum.say("pin 4471");
        for (let step = 0; step < lead; step++) await forum.say("filler");
        await forum.conversations.eraseMessage(id);
      }
    }),
  );
  await world.settled();
  t.same(await rowsHolding(world.db, "pin 4471"), {});

  prompts.length = 0;
  for (const forum of [quiet, settledForum, thinking, ...racing]) t.equal(await forum.ask("what was it?"), "noted");
  await settledForum.ask("and on the branch?", { branchId: branch.id });
  t.notMatch(prompts.join(), "4471");
});

t.test("a conversation can be deleted in the middle of a turn", slow, async (t) => {
  const world = await createWorld(t);
  const [started, held] = [latch(), latch()];
  const execute = (_, { conversationId }) => {
    started.resolve();
    return conversationId === doomed.id ? held : "ok";
  };
  const model = async ({ messages }) => (messages.at(-1).role === "tool" ? text("done") : { parts: [call("wait")] });
  await world.worker({
    agents: { agent: { model, tools: ["wait"] } },
    tools: { wait: { description: "Waits", input: { type: "object" }, execute } },
  });
  const doomed = await world.forum();
  await doomed.say("pin 4471");
  await started;
  await doomed.conversations.delete(doomed.id);
  held.resolve("pin 4471");
  t.equal(await (await world.forum()).ask("next"), "done");
  for (const trace of ["pin 4471", doomed.id, doomed.agent.metadata.monologueId])
    t.same(await rowsHolding(world.db, trace), {});
});

t.test("deleting a conversation or a tenant leaves no row of it, and every row of the others", slow, async (t) => {
  const world = await createWorld(t);
  const worker = await startAgents(world);
  const [leaving, staying] = [await populate(world, "leaving"), await populate(world, "staying")];
  const single = await populate(world, "single");
  await worker.stop();
  for (const tenant of [leaving, staying, single]) await addWorkInProgress(world, tenant);
  const before = await rowsHolding(world.db, "staying");
  const unfilled = (await allTables(world.db)).filter(({ name, hasTenant }) => hasTenant && !before[name]);
  t.same(unfilled, [], "access-fixture.js gives the tenant rows in every table");

  const { conversations } = world.yoke.tenant("single");
  const { monologueId } = single.agent.stint.metadata;
  await t.rejects(conversations.delete(monologueId), { code: "YK400", message: /with its forum/ });
  const step = await world.db.one("select message_id from yoke.tool_calls where id = $1", [single.samples.call_id]);
  await conversations.eraseMessage(step.message_id);
  t.same(
    await world.db.query("select from yoke_private.draft_chunks where tenant_id = 'single'"),
    [],
    "a step's draft goes with it",
  );
  await conversations.delete(single.ada.id);
  for (const id of [monologueId, single.first.id, single.blob.id]) t.same(await rowsHolding(world.db, id), {});
  for (const id of [single.ada.id, single.samples.turn_id]) {
    t.same(Object.keys(await rowsHolding(world.db, id)), ["yoke_private.usage"], "only the usage outlives it");
  }
  t.equal((await single.eve.list()).length, 2);
  await t.rejects(conversations.delete(single.ada.id), { code: "YK404" });

  await world.yoke.tenant("leaving").delete();
  t.same(await rowsHolding(world.db, "leaving"), {});
  await world.yoke.tenant("unknown").delete();
  await t.rejects(world.yoke.tenant("").delete(), { code: "YK400" });
  t.same(await rowsHolding(world.db, "staying"), before);
});

t.test("tenant_delete empties a table that only may refer to a conversation", async (t) => {
  const tx = await begin();
  await tx.connection.query(`
    create table yoke_private.notes (
      tenant_id text not null, forum_id uuid, foreign key (forum_id, tenant_id) references yoke.conversations on delete cascade
    );
    insert into yoke_private.notes values ('gone', null), ('kept', null)`);
  await tx.one("tenant_delete", { tenant_id: "gone" });
  t.same((await tx.connection.query("select tenant_id from yoke_private.notes")).rows, [{ tenant_id: "kept" }]);
  await tx.rollback();
});

t.test("the work of erasing and deleting grows in line with what goes", slow, async (t) => {
  const { db, one } = await createStore(t);
  const connection = await db.connect();
  // Pages touched are a measure of time that a busy machine does not disturb.
  async function pages(call, params) {
    const { rows } = await connection.query(`explain (analyze, buffers, format json) select from yoke.${call}`, params);
    const { Plan } = rows[0]["QUERY PLAN"][0];
    return Plan["Shared Hit Blocks"] + Plan["Shared Read Blocks"];
  }
  async function measure(size) {
    const tenant_id = `size ${size}`;
    const { id } = await one("conversation_create", { tenant_id });
    const first = await one("conversation_post_message", {
      tenant_id,
      conversation_id: id,
      author_participant_id: null,
      body: text("x"),
    });
    await db.query(
      `select from generate_series(1, $3) n,
         yoke.conversation_create_actor($1, key => n::text) a,
         yoke.conversation_add_participant($1, $2, a.id) p,
         yoke.conversation_post_message($1, $2, p.id, $4, relations => $5) m,
         yoke.conversation_create_branch($1, $2, m.id) b,
         yoke.conversation_post_message($1, $2, p.id, $4, branch_id => b.id) on_branch,
         yoke.conversation_create($1, key => n::text) c,
         yoke.agent_create($1, n::text) agent,
         yoke.conversation_add_participant($1, c.id, agent.id) stint,
         yoke.conversation_post_message($1, stint.conversation_id, null, $4) elsewhere`,
      [tenant_id, id, size, text("x".repeat(500)), JSON.stringify(relation("mirror", first))],
    );
    return {
      erase: await pages("conversation_erase_message($1, $2)", [tenant_id, first.id]),
      conversation: await pages("conversation_delete($1, $2)", [tenant_id, id]),
      tenant: await pages("tenant_delete($1)", [tenant_id]),
    };
  }
  await measure(5);
  const [small, large] = [await measure(60), await measure(240)];
  for (const name in small)
    t.ok(large[name] < 6.5 * small[name], `${name}: ${small[name]} pages, then ${large[name]} for four times as much`);
});

t.test("old stream rows are pruned, and neither messages nor copies still to be made", async (t) => {
  const { db, forum, addAgent } = await createStore(t);
  const ada = await forum();
  await addAgent(ada.id);
  const post = () => db.query("select yoke.conversation_post_message('acme', $1, null, $2)", [ada.id, text("x")]);
  const left = async () => {
    await db.query("select yoke_private.stream_prune()");
    return (await db.query("select from yoke.stream")).length;
  };
  await post();
  await post();
  await advanceClock(db, "2 days");
  await post();
  await advanceClock(db, "6 days");
  t.equal(await left(), 1);
  await db.query("select yoke.stream_set_retention('1 day')");
  t.equal(await left(), 0);
  t.equal((await ada.list()).length, 3);
  t.match(await db.one("select * from yoke.backlog"), { stage: "ingestion", pending: 3 });
  await t.rejects(db.query("select yoke.stream_set_retention('-1 day')"), { code: "YK400" });
});
