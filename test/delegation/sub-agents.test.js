import t from "tap";
import { z } from "zod";
import { createHold, resultsIn } from "../support/scenario.js";
import { until } from "../support/until.js";
import { call, text } from "../support/world.js";
import { answering, ask, createTeam, line, refund, relaying, resultsOf } from "./team.js";

t.jobs = 3;

t.test("one slot finishes a tree of parallel calls, and only the top agent's text reaches the forum", async (t) => {
  const { forum, tenant, db, requestsOf } = await createTeam(
    t,
    {
      lead: { script: relaying(ask("middle", "a", "1"), ask("leaf", "b", "2")), agents: ["middle", "leaf"] },
      middle: { script: relaying(ask("leaf", "c", "1"), ask("leaf", "d", "2")), agents: ["leaf"] },
      leaf: { script: answering, respond: "mention" },
    },
    { concurrency: 1 },
  );
  await forum.ask("Go");
  t.same(await forum.texts(), ["Go", "did c | did d | did b"]);
  t.same(
    requestsOf("lead")[0].tools.map(({ name, inputSchema }) => [name, inputSchema.required]),
    [
      ["ask_middle", ["task"]],
      ["ask_leaf", ["task"]],
    ],
  );
  for (const { messages, context } of requestsOf("leaf")) {
    t.match(messages, [{ author: "[task]" }]);
    t.equal(messages.length, 1, "it sees only its task");
    t.equal(context.requester.key, "Ada");
  }
  t.same((await tenant.agents.list()).map(({ name }) => name).sort(), ["lead", "leaf", "middle"]);
  t.equal((await tenant.conversations.listChildren(forum.id)).length, 2);
  t.same(await db.query("select status, count(*)::int from yoke.turns group by 1"), [{ status: "done", count: 5 }]);
});

t.test("the result is the output, or else the last text that was forwarded", async (t) => {
  const stop = { description: "Stops", input: { type: "object" }, execute: (_, ctx) => ctx.endTurn() };
  const names = ["typed", "chatty", "muted"];
  const { forum } = await createTeam(
    t,
    {
      lead: { script: relaying(...names.map((name) => ask(name))), agents: names },
      typed: { script: () => [...text("Done").parts, call("give_output", { n: 1 })], output: z.object({ n: z.int() }) },
      chatty: { script: (request) => (resultsOf(request)[0] ? "last" : [...text("first").parts, call("nothing")]) },
      muted: { script: () => [...text("unsent").parts, call("stop")], tools: ["stop"], forward: "final" },
    },
    { tools: { stop } },
  );
  t.equal(await forum.ask("Go"), '{"n":1} | last | The agent finished without an answer.');
});

t.test("a sub-agent's failure is one error result, which keeps its cause to itself", async (t) => {
  const refuse = () => Promise.reject(Object.assign(new Error("the account is overdrawn"), { status: 400 }));
  const { forum, tenant, turnOf } = await createTeam(t, {
    lead: { script: relaying(ask("broken")), agents: ["broken"] },
    broken: { script: refuse },
  });
  t.equal(await forum.ask("Go"), "error: The agent failed before it answered. What it had done may have taken effect.");
  const failed = await turnOf("broken", "failed");
  t.match(failed.error, "overdrawn");
  await t.rejects(tenant.turns.retry(failed.id), { code: "YK409" }, "nobody would get a second answer");
});

t.test("agents go three deep, and a tree asks no more than 200", async (t) => {
  const many = Array.from({ length: 201 }, (_, n) => ask("leaf", "x", `c${n}`));
  const { forum, world, db } = await createTeam(t, {
    again: { script: relaying(ask("again")), agents: ["again"] },
    wide: { script: () => many, agents: ["leaf"] },
    leaf: { script: () => createHold().wait() },
  });
  t.match(await forum.ask("Go"), /^error: The agent was not asked, because agents may ask each other at most 3 deep/);
  const children = async () => (await db.query("select from yoke.child_conversations")).length;
  t.equal(await children(), 3);

  const wide = await world.forum({ agents: ["wide"] });
  await wide.say("Go");
  const [refusal] = await until(async () => {
    const results = resultsIn(await wide.monologue());
    return results.length > 0 && results;
  });
  t.match(refusal, { toolCallId: "c200", isError: true, output: /200 agents have been asked/ });
  t.equal(await children(), 203);
});

t.test("a person who has left is not the requester of a sub-agent", async (t) => {
  const hold = createHold();
  const { forum, outcome, requestsOf, world } = await createTeam(t, {
    lead: { script: (request) => hold.wait().then(() => relaying(ask("leaf"))(request)), agents: ["leaf"] },
    leaf: { script: answering },
  });
  const bob = await forum.join("Bob");
  await bob.say("Go");
  await hold.reached;
  await forum.conversations.leaveParticipant(bob.stint.id);
  hold.release();
  t.equal(await outcome(), "did Look into it");
  t.equal(requestsOf("lead")[0].context.requester.key, "Bob");
  t.equal(requestsOf("leaf")[0].context.requester, null);
  t.same(
    world.logs.filter(({ level }) => level === "error"),
    [],
  );
});

t.test("approvals, events, usage and the explanation show under the forum", async (t) => {
  const { forum, tenant, db, turnOf } = await createTeam(t, line, { tools: { refund } });
  await db.query("select yoke.stream_subscribe('app')");
  const post = await forum.say("Go");
  const clerk = await turnOf("clerk", "waiting");

  const [approval] = await tenant.tools.listApprovals({ conversationId: forum.id, status: "pending" });
  t.match(approval, {
    conversationId: forum.id,
    childConversationId: clerk.conversation_id,
    requesterActorId: forum.user.actor.id,
  });
  t.same(await tenant.tools.listApprovals({ conversationId: clerk.conversation_id }), [approval]);
  const lines = await tenant.turns.explain(post.id);
  const linesOf = (...events) => lines.filter(({ event }) => events.includes(event));
  t.match(linesOf("delegated", "approval", "turn_waiting"), [
    { agent: "lead", event: "delegated" },
    { agent: "middle", event: "delegated", subjectId: clerk.conversation_id },
    { agent: "clerk", event: "approval", detail: approval.id, turnId: clerk.id },
    { agent: "clerk", detail: "waiting for an approval" },
    { agent: "middle", detail: "waiting for a sub-agent" },
    { agent: "lead", detail: "waiting for a sub-agent" },
  ]);

  await tenant.tools.approve(approval.id, { decidedBy: "Grace" });
  await until(() => db.one("select where not exists (select from yoke.backlog where stage <> 'subscription:app')"));
  t.same(await forum.texts(), ["Go", "refunded"]);
  t.same(
    (await db.query("select * from yoke.stream_pull('app')")).map((event) => [event.type, event.conversation_id]),
    [
      "conversation.message.posted",
      "agent.approval.requested",
      "conversation.message.posted",
      "agent.turn.completed",
    ].map((type) => [type, forum.id]),
  );
  t.same(
    await db.query(
      `select agent, conversation_id = $1 as in_forum, count(*)::int, count(child_conversation_id)::int as in_child
       from yoke.usage group by 1, 2 order by 1`,
      [forum.id],
    ),
    [
      { agent: "clerk", in_forum: true, count: 2, in_child: 2 },
      { agent: "lead", in_forum: true, count: 2, in_child: 0 },
      { agent: "middle", in_forum: true, count: 2, in_child: 2 },
    ],
  );
});

t.test("a tool of the agent's own runs beside a sub-agent, and a blank task asks nobody", async (t) => {
  const slow = createHold();
  const own = { description: "Waits", input: { type: "object" }, execute: () => slow.wait().then(() => "own") };
  const { forum, turnOf, turnsOf, outcome } = await createTeam(
    t,
    {
      lead: {
        script: relaying(call("own"), ask("leaf", "a", "1"), ask("leaf", " ", "2")),
        tools: ["own"],
        agents: ["leaf"],
      },
      leaf: { script: answering },
    },
    { tools: { own } },
  );
  await forum.say("Go");
  await turnOf("leaf", "done");
  slow.release();
  t.match(await outcome(), /^own \| did a \| error: The tool did not run, because its input is invalid/);
  t.equal((await turnsOf("leaf")).length, 1);
});

t.test("a stored config may list sub-agents, and a name that cannot be a tool's fails the turn", async (t) => {
  const { world } = await createTeam(t, { lead: { script: relaying(ask("leaf")) }, leaf: { script: answering } });
  const good = await world.forum({ tenantId: "good", agents: ["lead"], config: { agents: ["leaf"] } });
  t.equal(await good.ask("Go"), "did Look into it");
  await t.rejects(world.worker({ agents: { lead: { model: "demo", agents: ["two words"] } } }), /agents\.lead\.agents/);
});
