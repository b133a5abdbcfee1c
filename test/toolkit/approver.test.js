import t from "tap";
import { openEvents } from "../support/events.js";
import { until } from "../support/until.js";
import { asMember, createScene } from "./scene.js";

t.setTimeout(120_000);
const approver = "requester";
const scene = await createScene(t, {
  tools: {
    refund: { approver, execute: ({ order }) => `refunded ${order}` },
    small: { approver, approval: () => false, execute: () => "no need to ask" },
    for_staff: { approval: true, execute: () => "done" },
  },
  stored: ["sql_refund", "parcel"],
  sql: `create function sql_refund(input jsonb, context jsonb) returns text language sql security definer return 'paid';
        select yoke.tool_define('sql_refund', 'Refunds', handler => 'sql_refund', approver => 'requester');
        select yoke.tool_define('parcel', 'Books', approver => 'requester')`,
});
const { world, db, server, callIn, finish } = scene;

async function pending(words) {
  const forum = await world.forum();
  const bob = await forum.join("Bob");
  await finish(forum, words);
  return { forum, ada: forum.user, bob, id: (await callIn(forum, "approval")).id };
}
const seenBy = async (person, { id }) =>
  (await asMember(scene, person, "select * from yoke.tool_list_approvals('acme')")).filter(
    ({ conversation_id }) => conversation_id === id,
  );
const decide = (person, id, how = "approve") =>
  asMember(scene, person, `select * from yoke.tool_${how}('acme', $1, 'the manager', 'I "agree"')`, [id]);

async function refuses(t, person, forum, id) {
  const api = await server.asActor(person.actor.id);
  t.same(await seenBy(person, forum), []);
  t.notMatch(JSON.stringify((await api.get("/approvals")).body), id);
  for (const how of ["approve", "deny"]) {
    await t.rejects(decide(person, id, how), { code: "YK404" });
    t.equal((await api.post(`/approvals/${id}/${how}`, {})).status, 404);
  }
  t.match(await db.one("select status from yoke.approvals where id = $1", [id]), { status: "pending" });
}

t.test("the person who asked sees the input and approves in SQL, under no name but their own", async (t) => {
  for (const [name, result] of Object.entries({ refund: "refunded SECRET-42", sql_refund: "paid" })) {
    const { forum, ada, id } = await pending(name);
    t.match(await seenBy(ada, forum), [{ id, name, input: { order: "SECRET-42" }, status: "pending", approver }]);
    t.match(await decide(ada, id), [{ status: "approved", decided_by: ada.actor.id }]);
    t.equal(await finish(forum), `result: ${result}`);
    await t.rejects(decide(ada, id, "deny"), { code: "YK409" });
    const findings = await forum.tenant.turns.explain((await forum.messages())[0].id);
    t.match(findings.find(({ event }) => event === "approval").detail, `approved by its requester ${ada.actor.id}`);
  }
});

t.test("with a token, they are told of the call, read it and decide it, and others hear nothing", async (t) => {
  const forum = await world.forum();
  const [ada, bob] = await Promise.all(
    [forum.user, await forum.join("Bob")].map(({ actor }) => server.asActor(actor.id)),
  );
  const [toAda, toBob] = [await openEvents(t, ada, forum.id), await openEvents(t, bob, forum.id)];
  await forum.say("parcel");
  const [id] = (await toAda.first("approvals")).ids;
  const { body } = await ada.get(`/approvals?conversationId=${forum.id}&status=pending`);
  t.match(body.items, [{ id, input: { order: "SECRET-42" } }]);
  t.same(await forum.tenant.tools.claim(["parcel"]), []);
  t.match(await ada.post(`/approvals/${id}/approve`, { decidedBy: "the manager" }), {
    status: 200,
    body: { decidedBy: forum.user.actor.id },
  });
  await toAda.first("approvals", ({ ids }) => ids.length === 0);
  t.match(await forum.tenant.tools.claim(["parcel"]), [{ id }]);
  await forum.tenant.tools.complete(id, "booked");
  await toBob.first("message", ({ turnId }) => turnId);
  t.notMatch(JSON.stringify(toBob.events), new RegExp(`approvals|${id}|SECRET`));
});

t.test("the model reads a member's reason as that person's words", async (t) => {
  const { forum, ada, id } = await pending("refund");
  await decide(ada, id, "deny");
  t.match(
    await finish(forum),
    String.raw`The person who asked denied the call, so it did not run. In their words: "I \"`,
  );
});

t.test("nobody else in the forum sees or decides it, nor does the requester after leaving", async (t) => {
  const { forum, ada, bob, id } = await pending("refund");
  await refuses(t, bob, forum, id);
  await forum.conversations.leaveParticipant(ada.stint.id);
  await refuses(t, ada, forum, id);
  t.match(await forum.tenant.tools.approve(id, { decidedBy: "staff" }), { status: "approved" });
});

t.test("a decision that races with the person's removal is refused", async (t) => {
  const { ada, id } = await pending("refund");
  const app = await db.connect();
  await app.query("begin");
  await app.query("select yoke.conversation_leave_participant('acme', $1)", [ada.stint.id]);
  const refused = t.rejects(decide(ada, id), { code: "YK404" });
  await until(() => db.one("select from pg_stat_activity where $1 = any (pg_blocking_pids(pid))", [app.processID]));
  await app.query("commit");
  await refused;
});

t.test("a call of any other tool stays the app's", async (t) => {
  const { forum, ada, id } = await pending("for_staff");
  await refuses(t, ada, forum, id);
  await t.rejects(forum.tenant.tools.approve(id), { code: "YK400", message: /decided_by must not be empty/ });
});

t.test("with no requester, only the app decides", async (t) => {
  const forum = await world.forum();
  await forum.say("refund", { authorParticipantId: null });
  const { id } = await callIn(forum, "approval");
  await refuses(t, forum.user, forum, id);
  t.match(await forum.tenant.tools.approve(id, { decidedBy: "staff" }), { approver: "app", requesterActorId: null });
  t.equal(await finish(forum), "result: refunded SECRET-42");
});

t.test("the requester learns that the app decided, and not who or why", async (t) => {
  const { forum, ada, id } = await pending("refund");
  await forum.tenant.tools.deny(id, { decidedBy: "staff-7", reason: "Suspected fraud" });
  t.hasStrict(await seenBy(ada, forum), [{ status: "denied", decided_by: null, reason: null }]);
});

t.test("a member pages through its approvals, and a rule can still spare a call", async (t) => {
  const { forum, ada } = await pending("refund small refund refund");
  const api = await server.asActor(ada.actor.id);
  const first = (await api.get(`/approvals?conversationId=${forum.id}&limit=2`)).body;
  const second = (await api.get(`/approvals?conversationId=${forum.id}&limit=2&cursor=${first.nextCursor}`)).body;
  const all = await forum.tenant.tools.listApprovals({ conversationId: forum.id });
  t.same([all.length, [...first.items, ...second.items].map(({ id }) => id)], [3, all.map(({ id }) => id)]);
});
