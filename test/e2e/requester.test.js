import t from "tap";
import { advanceClock } from "../support/clock.js";
import { createHold, lastOf } from "../support/scenario.js";
import { until } from "../support/until.js";
import { call, createWorld, text } from "../support/world.js";

const world = await createWorld(t);
const { db } = world;
await db.query(`
  create function whom(input jsonb, context jsonb) returns jsonb language sql security definer as 'select context';
  select yoke.tool_define('in_sql', 'Gives its context', handler => 'whom');
  select yoke.tool_define('outside', 'Is run by the app', approval => true)`);

let script;
/** The key of the requester of each model call since `newForum`. */
let seen;
function model(request) {
  seen.push(request.context.requester?.key ?? null);
  return script(request);
}
const execute = (_, { tenantId, turnId, agent, conversation, requester }) => ({
  ...{ tenantId, turnId, agent, conversation, requester },
});
await world.worker({
  agents: { agent: { model, tools: ["here", "in_sql", "outside", "schedule_follow_up"] }, other: { model: "demo" } },
  tools: { here: { description: "Gives its context", input: {}, execute } },
});

async function newForum(answer = async () => text("ok"), options = {}) {
  await world.settled();
  [script, seen] = [answer, []];
  const forum = await world.forum(options);
  return Object.assign(forum, { bob: await forum.join("Bob") });
}
const requesters = async (forum) => (await forum.turns()).map((turn) => turn.requester_actor_id);

/** Posts in one transaction, so that ingestion finds them all at once. */
const together = (forum, ...posts) =>
  db.query(
    `select from jsonb_to_recordset($2) p (author uuid, body jsonb),
       yoke.conversation_post_message('acme', $1, p.author, p.body)`,
    [forum.id, JSON.stringify(posts.map(([who, meta]) => ({ author: who?.stint.id, body: text("hi", meta) })))],
  );

t.test("models, tools of each kind and the views are told who asks, and where", async (t) => {
  let request;
  const forum = await newForum(async (given) => {
    request = given;
    return seen.length > 1 ? text("done") : { parts: [call("here"), call("in_sql"), call("outside")] };
  });
  const ada = forum.user.actor;
  await forum.say(text("I am Bob", { sourceActorId: forum.bob.actor.id }));
  const approval = await until(async () => (await forum.tenant.tools.listApprovals({ conversationId: forum.id }))[0]);
  t.equal(approval.requesterActorId, ada.id);
  // Bob's post joins the turn, but the calls were made for Ada.
  await forum.bob.say("me too");
  await world.settled();
  await forum.tenant.tools.approve(approval.id, { decidedBy: "staff" });
  const [claimed] = await forum.tenant.tools.claim(["outside"]);
  t.equal(claimed.requesterActorId, ada.id);
  const expected = {
    ...{ tenantId: "acme", turnId: approval.turnId, agent: "agent" },
    conversation: { id: forum.id, key: null, metadata: {} },
    requester: { id: ada.id, key: "Ada", metadata: { name: "Ada" } },
  };
  t.strictSame(request.context, expected);
  await forum.tenant.tools.complete(claimed.id, "ok");
  await forum.turnWith("done");

  const [here, inSql] = request.messages.filter(({ role }) => role === "tool").map(({ body }) => body.parts[0].output);
  t.strictSame(here, expected);
  t.hasStrict(inSql, expected);
  t.same(seen, ["Ada", null]);
  t.same(await requesters(forum), [null]);
  const calls = await forum.tenant.tools.listCalls({ conversationId: forum.id });
  t.same(new Set(calls.map((made) => made.requesterActorId)), new Set([ada.id]));
});

t.test("a turn has a requester only if one person wrote all that it answers", async (t) => {
  const cases = {
    "two posts of one person": (f) => [[[f.user], [f.user]], ["Ada"]],
    "two people": (f) => [[[f.user], [f.bob], [f.user]], [null]],
    "the system, under a person's id": (f) => [[[null, { sourceActorId: f.user.actor.id }]], [null]],
    "a person and the system": (f) => [[[f.user], [null]], [null]],
    "another's follow-up": (f) => [
      [[f.user], [f.bob, { followUp: true }]],
      ["Ada", "Bob"],
    ],
    "two people's follow-ups": (f) => [
      [[f.user], [f.bob, { followUp: true }], [f.user, { followUp: true }]],
      ["Ada", null],
    ],
  };
  for (const [name, build] of Object.entries(cases)) {
    const forum = await newForum();
    const [posts, expected] = build(forum);
    await together(forum, ...posts);
    await world.settled();
    t.same(seen, expected, name);
  }
});

t.test("context from others leaves the requester as it is, and another agent is nobody", async (t) => {
  const forum = await newForum(undefined, { stintMetadata: { respond: "mention" }, agents: ["agent", "other"] });
  await forum.bob.say("just chatting");
  await forum.ask("@agent hello");
  await forum.conversations.postMessage(forum.id, text("@agent hi"), { authorParticipantId: forum.stints[1].id });
  await world.settled();
  t.same(seen, ["Ada", null]);
});

t.test("a post to the monologue counts for its real author, whatever its meta says", async (t) => {
  const forum = await newForum();
  const { monologueId } = forum.agent.metadata;
  const forged = text("hello", { sourceActorId: forum.user.actor.id });
  const stint = await forum.conversations.addParticipant(monologueId, forum.bob.actor.id);
  for (const authorParticipantId of [null, stint.id]) {
    await forum.conversations.postMessage(monologueId, forged, { authorParticipantId });
    await world.settled();
  }
  t.same(seen, [null, "Bob"]);
});

t.test("a retried turn keeps its requester", async (t) => {
  const hold = createHold();
  const forum = await newForum(() => hold.wait().then(() => text("ok")));
  await forum.say("hello");
  await hold.reached;
  const { id } = await forum.tenant.turns.cancel((await forum.turns())[0].id);
  hold.release();
  await forum.tenant.turns.retry(id);
  await forum.turnWith("done");
  t.same(seen, ["Ada", "Ada"]);
  t.same(await requesters(forum), [forum.user.actor.id]);
});

t.test("a retried turn has none if someone else has asked since", async (t) => {
  const forum = await newForum(() => Promise.reject({ status: 404 }));
  for (const person of [forum.user, forum.bob]) {
    await person.say("close the account");
    await world.settled();
  }
  await forum.tenant.turns.retry((await forum.turns())[0].id);
  await world.settled();
  t.same(seen, ["Ada", "Bob", null]);
});

t.test("a follow-up timer inherits its call's requester, unless that person has left", async (t) => {
  const remind = call("schedule_follow_up", { prompt: "Remind them", inSeconds: 3600 });
  for (const leaves of [false, true]) {
    const forum = await newForum(async (request) =>
      lastOf(request) === "remind me" ? { parts: [remind] } : text("ok"),
    );
    await forum.bob.say("remind me");
    await forum.turnWith("done");
    if (leaves) await forum.conversations.leaveParticipant(forum.bob.stint.id);
    await advanceClock(db, "1 hour");
    await until(() => seen.length === 3);
    t.same(seen, ["Bob", "Bob", leaves ? null : "Bob"]);
  }
  const forum = await newForum();
  await forum.tenant.agents.schedule(forum.id, forum.agent.actorId, "The app's timer", { runAt: new Date() });
  await until(() => seen.length === 1);
  t.same(seen, [null]);
});
