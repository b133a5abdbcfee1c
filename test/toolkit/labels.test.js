import t from "tap";
import { openEvents } from "../support/events.js";
import { createHold } from "../support/scenario.js";
import { until } from "../support/until.js";
import { asMember, createScene } from "./scene.js";

t.setTimeout(120_000);
let hold;
const execute = () => hold.wait().then(() => "found");
const scene = await createScene(t, {
  tools: {
    look: { label: "Looking up your order", execute },
    careful: { label: "Refunding", approval: true, execute },
    plain: { execute },
  },
  stored: ["slow_sql", "parcel"],
  sql: `create function slow_sql(input jsonb, context jsonb) returns text language sql security definer
          as $$ select pg_advisory_xact_lock(7); select 'found' $$;
        select yoke.tool_define('slow_sql', 'Waits', handler => 'slow_sql', label => 'Counting');
        select yoke.tool_define('parcel', 'Books', label => 'Booking a courier')`,
});
const { world, db, server, callIn, finish } = scene;
const labelsIn = async ({ id, tenant }, options) =>
  (await tenant.tools.listLabels(id, options)).map(({ label }) => label);
t.beforeEach(() => {
  hold = createHold();
});

t.test("participants see a running call's label in SQL, the client and the stream, and then none", async (t) => {
  const forum = await world.forum();
  const bob = await forum.join("Bob");
  const api = await server.asActor(bob.actor.id);
  const stream = await openEvents(t, api, forum.id);
  await forum.say("look look plain");
  await hold.reached;

  const label = "Looking up your order";
  const [{ id: turnId }] = await forum.turns();
  t.strictSame(await asMember(scene, bob, "select * from yoke.tool_list_labels('acme', $1)", [forum.id]), [
    { turn_id: turnId, participant_id: forum.agent.id, label },
  ]);
  const { body } = await api.get(`/conversations/${forum.id}/labels`);
  t.strictSame(body.items, [{ turnId, participantId: forum.agent.id, label }]);
  t.strictSame((await stream.first("turns", ({ turns }) => turns[0]?.labels)).turns, [
    { id: turnId, participantId: forum.agent.id, status: "running", labels: [label] },
  ]);

  hold.release();
  await finish(forum);
  t.same(await labelsIn(forum), []);
  await until(() => stream.all("turns").at(-1).turns.length === 0);
  t.notMatch(JSON.stringify(stream.events), "SECRET", "the input stays private");
});

t.test("a SQL tool and an external one show theirs, each until its own result", async (t) => {
  const [forum, blocker] = [await world.forum(), await db.connect()];
  const stream = await openEvents(t, server.api, forum.id);
  await blocker.query("select pg_advisory_lock(7)");
  await forum.say("slow_sql parcel");
  await callIn(forum, "running");
  t.same(await labelsIn(forum), ["Booking a courier", "Counting"]);
  await blocker.query("select pg_advisory_unlock(7)");
  await stream.first("turns", ({ turns }) => turns[0]?.status === "waiting" && turns[0].labels.length === 1);
  const [parcel] = await forum.tenant.tools.claim(["parcel"]);
  t.same(await labelsIn(forum), ["Booking a courier"]);
  await forum.tenant.tools.complete(parcel.id, "booked");
  t.same(await labelsIn(forum), []);
});

t.test("a call that awaits approval shows no label until it starts, and none once it is cancelled", async (t) => {
  const forum = await world.forum();
  await finish(forum, "careful");
  t.same(await labelsIn(forum), []);
  const { id, turn_id } = await callIn(forum, "approval");
  await forum.tenant.tools.approve(id, { decidedBy: "staff" });
  await hold.reached;
  t.same(await labelsIn(forum), ["Refunding"]);
  await forum.tenant.turns.cancel(turn_id);
  t.same(await labelsIn(forum), []);
});

t.test("a label shows on its own timeline, and to nobody outside the forum", async (t) => {
  const forum = await world.forum();
  const bob = await forum.join("Bob");
  const { id: branchId } = await forum.conversations.createBranch(
    forum.id,
    (await forum.say("A fork", { type: "note" })).id,
  );
  await forum.say("look", { branchId });
  await hold.reached;
  t.same([await labelsIn(forum), await labelsIn(forum, { branchId })], [[], ["Looking up your order"]]);
  await t.rejects(labelsIn(await world.forum(), { branchId }), { code: "YK404" });
  await forum.conversations.leaveParticipant(bob.stint.id);
  const listed = asMember(scene, bob, "select from yoke.tool_list_labels('acme', $1, $2)", [forum.id, branchId]);
  await t.rejects(listed, { code: "YK403" });
  hold.release();
});
