// Cancelling, erasing and deleting, from above and from below, and with other transactions in the way.
import t from "tap";
import { resultsIn } from "../support/scenario.js";
import { rowsHolding } from "../support/sql.js";
import { until } from "../support/until.js";
import { answering, ask, createTeam, line, refund, relaying } from "./team.js";

t.jobs = 3;

/** The agents of `line`, once the last is waiting for its approval. */
async function waitingLine(t) {
  const team = await createTeam(t, line, { tools: { refund } });
  const post = await team.forum.say("Go");
  const [clerk, middle, lead] = [
    await team.turnOf("clerk", "waiting"),
    await team.turnOf("middle", "waiting"),
    await team.turnOf("lead", "waiting"),
  ];
  const [approval] = await team.tenant.tools.listApprovals();
  return { ...team, post, clerk, middle, lead, approval };
}

async function holding(db, conversationId) {
  const connection = await db.connect();
  await connection.query("begin");
  await connection.query("select from yoke.conversations where id = $1 for no key update", [conversationId]);
  return () => connection.query("commit");
}

for (const [name, stop] of Object.entries({
  cancelling: ({ tenant, lead }) => tenant.turns.cancel(lead.id),
  pausing: ({ tenant, forum }) => tenant.agents.pause(forum.id, forum.agent.actorId),
  "erasing the post": ({ tenant, post }) => tenant.conversations.eraseMessage(post.id),
})) {
  t.test(`${name} has stopped the whole tree when it returns`, async (t) => {
    const team = await waitingLine(t);
    await team.worker.stop();
    await stop(team);
    t.same(await team.db.query("select status, count(*)::int from yoke.turns group by 1"), [
      { status: "cancelled", count: 3 },
    ]);
    await t.rejects(team.tenant.tools.approve(team.approval.id, { decidedBy: "Grace" }), { code: "YK409" });
    t.equal(resultsIn(await team.forum.monologue()).length, 1);
  });
}

for (const [name, stop, result] of [
  ["cancelled", ({ tenant, middle }) => tenant.turns.cancel(middle.id), /^error: The agent was cancelled/],
  ["deleted", ({ tenant, middle }) => tenant.conversations.delete(middle.conversation_id), /^error: .* was deleted/],
]) {
  t.test(`a child that is ${name} stops its own, and gives its parent one error result`, async (t) => {
    const team = await waitingLine(t);
    await stop(team);
    t.same(await team.tenant.tools.listApprovals({ status: "pending" }), []);
    t.match(await team.outcome(), result);
    t.equal(resultsIn(await team.forum.monologue()).length, 1);
  });
}

t.test("deleting a forum leaves nothing of its tree but usage", async (t) => {
  const { tenant, forum, db, clerk, middle, world } = await waitingLine(t);
  await world.settled();
  await tenant.conversations.delete(forum.id);
  for (const id of [forum.id, middle.conversation_id, clerk.conversation_id, middle.id, clerk.id]) {
    t.same(Object.keys(await rowsHolding(db, id)), ["yoke_private.usage"]);
  }
});

t.test("erasing a step erases its task, and erasing an answer erases the result", async (t) => {
  const { forum, tenant, db, world } = await createTeam(t, {
    lead: { script: (request) => (request.messages.length > 1 ? "ok" : [ask("leaf", "tango")]), agents: ["leaf"] },
    leaf: { script: () => "foxtrot" },
  });
  await forum.ask("Go");
  await world.settled();
  const [child] = await tenant.conversations.listChildren(forum.id);
  const [, answer] = await tenant.conversations.transcript(child.id);
  const [{ messageId }] = await tenant.tools.listCalls({ conversationId: forum.id });
  for (const [word, id, copies] of [
    ["tango", messageId, 3],
    ["foxtrot", answer.id, 3],
  ]) {
    t.equal((await rowsHolding(db, word))["yoke.messages"].length, copies);
    await tenant.conversations.eraseMessage(id);
    t.same(await rowsHolding(db, word), {});
  }
});

t.test("a transaction that holds the parent delays that result alone", async (t) => {
  const { db, forum, tenant, approval, post, outcome, world } = await waitingLine(t);
  const release = await holding(db, forum.agent.metadata.monologueId);
  await tenant.tools.approve(approval.id, { decidedBy: "Grace" });
  await until(async () =>
    (await tenant.turns.explain(post.id)).some(({ detail }) => /waits for a transaction/.test(detail)),
  );
  t.match(await db.query("select stage, set_aside from yoke.backlog"), [{ stage: "delegations", set_aside: 0 }]);

  const other = await world.forum({ agents: ["middle"] });
  await other.say("Go");
  await until(async () => (await tenant.tools.listApprovals({ conversationId: other.id })).length > 0);
  await release();
  t.equal(await outcome(), "refunded");
  t.equal(resultsIn(await forum.monologue()).length, 1);
});

t.test("a turn that is stopped while its child is held does not wait, and the child follows", async (t) => {
  const { db, lead, middle, turnOf } = await waitingLine(t);
  const release = await holding(db, middle.conversation_id);
  // As a worker fails a turn: with its own monologue locked, and nothing else.
  await db.query(
    `select yoke_private.lock_monologue(t.join_id), yoke_private.turn_stop(t, 'failed', 'Given up', null)
     from yoke_private.live_turns t where t.id = $1`,
    [lead.id],
  );
  await turnOf("middle", "waiting");
  await release();
  await turnOf("middle", "cancelled");
  await turnOf("clerk", "cancelled");
  t.same(await db.query("select status from yoke.approvals"), [{ status: "cancelled" }]);
});

t.test("stopping trees at random while they work meets no deadlock, and leaves no call or child open", async (t) => {
  const fork = (name) => relaying(ask(name, "a", "1"), ask(name, "b", "2"));
  const { world, db, tenant } = await createTeam(t, {
    lead: { script: fork("middle"), agents: ["middle"] },
    middle: { script: fork("leaf"), agents: ["leaf"] },
    leaf: { script: answering },
  });
  const stops = [
    (turn) => tenant.turns.cancel(turn.id),
    (turn) => tenant.conversations.delete(turn.conversation_id),
    async (turn) =>
      tenant.conversations.eraseMessage((await tenant.conversations.transcript(turn.conversation_id))[0].id),
  ];
  const gone = (error) => (error.code === "YK404" ? undefined : Promise.reject(error));
  const tree =
    "select * from yoke.turns where conversation_id = any (yoke_private.with_children(array[$1::uuid])) order by id";
  const run = async (n) => {
    const forum = await world.forum({ agents: ["lead"] });
    await forum.say("Go");
    const turns = await until(async () => {
      const started = await db.query(tree, [forum.id]);
      return started.length >= [3, 5, 7][n % 3] && started;
    });
    const stop = (turn, at) => stops[at % 3](turn).catch(gone);
    await Promise.all([stop(turns[n % 2], n >> 1), stop(turns.at(-1), n >> 2)]);
  };
  await Promise.all(Array.from({ length: 18 }, (_, n) => run(n)));
  await world.settled();

  t.same(await db.query("select from yoke_private.live_turns"), []);
  t.same(await db.query("select from yoke_private.delegations where is_open"), []);
  const miscounted = `select c.turn_id from yoke.tool_calls c group by c.turn_id having count(*) <> (
    select count(*) from yoke.messages m
    where m.turn_id = c.turn_id and m.in_monologue and m.gate is null and m.author_participant_id is null)`;
  t.same(await db.query(miscounted), [], "each call has one result");
  t.same(
    world.logs.filter(({ level }) => level === "warn" || level === "error"),
    [],
  );
});
