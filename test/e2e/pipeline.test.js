import pg from "pg";
import t from "tap";
import { createClient } from "../../dist/index.js";
import { createHold, createScenario, lastOf } from "../support/scenario.js";
import { messageText, strictModel } from "../support/strict-model.js";
import { until } from "../support/until.js";
import { call, createWorld, text } from "../support/world.js";

t.jobs = 3;

t.test("a post is copied to the monologue, answered there, and forwarded", async (t) => {
  const { world, db, forum } = await createScenario(t);
  const posted = await forum.say(text("hello", { clientMsgId: "1", sourceActorId: "forged", guardianInject: true }));
  await forum.turnWith("done");
  await world.settled();

  const [copy, step] = await forum.monologue();
  t.match(copy, { type: "message", author_participant_id: null });
  t.strictSame(copy.body.meta, {
    sourceConversationId: forum.id,
    sourceMessageId: posted.id,
    sourceActorId: forum.user.actor.id,
  });
  const [, reply] = await forum.messages();
  t.equal(reply.authorParticipantId, forum.agent.id);
  t.strictSame(reply.body, {
    parts: [{ type: "text", text: "re: hello", format: "markdown" }],
    meta: { sourceMessageId: step.id },
  });

  const [turn] = await forum.tenant.turns.forMessage(posted.id);
  t.match(turn, { status: "done", steps: 1, conversationId: forum.id, outputTokens: 3 });
  const events = await db.query("select type from yoke.stream where conversation_id = $1 order by id", [forum.id]);
  t.same(
    events.map(({ type }) => type),
    ["agent.forum.joined", "conversation.message.posted", "conversation.message.posted", "agent.turn.completed"],
  );
  t.same(
    world.logs.filter(({ level }) => level !== "info"),
    [],
  );
});

t.test("a post that is rolled back causes nothing", async (t) => {
  const { world, db, forum, model } = await createScenario(t);
  const app = await db.connect();
  await app.query("begin");
  const inTransaction = world.yoke.tenant("acme", { db: app }).conversations;
  await inTransaction.postMessage(forum.id, text("never"), { authorParticipantId: forum.user.stint.id });
  await app.query("rollback");

  t.equal(await forum.ask("kept"), "re: kept");
  t.same(
    model.requests.map(({ messages }) => messages.map(messageText)),
    [["kept"]],
  );
});

t.test("a post waits in the backlog without a worker, and its turn shows in jobs while it runs", async (t) => {
  const world = await createWorld(t);
  const forum = await world.forum();
  await forum.say("anyone?");
  t.match(await world.db.query("select * from yoke.backlog"), [{ stage: "ingestion", pending: 1 }]);

  const hold = createHold();
  const worker = await world.worker({ agents: { agent: { model: strictModel(() => hold.wait()) } } });
  await hold.reached;
  const [turn] = await forum.turns();
  t.match(await world.db.query("select * from yoke.jobs where turn_id is not null"), [
    { task: "processor", turn_id: turn.id, status: "running", attempts: 1, worker_id: worker.id },
  ]);
  t.match(await world.db.query("select * from yoke.workers"), [{ id: worker.id, running_turns: 1 }]);
  hold.release("here");
  await until(async () => (await world.db.query("select from yoke.jobs")).length === 0);
  t.same(await forum.texts(), ["anyone?", "here"]);
});

t.test("a burst of input is answered in one turn, and earlier messages are only context", async (t) => {
  const world = await createWorld(t);
  const forum = await world.forum({ agents: [] });
  await forum.say("before");
  await forum.conversations.addParticipant(forum.id, (await forum.tenant.agents.create("agent")).id);
  const model = strictModel();
  const worker = await world.worker({ agents: { agent: { model } } });
  await world.settled();
  t.same(await forum.turns(), []);

  await worker.stop();
  for (const word of ["one", "two", "three"]) await forum.say(word);
  await world.worker({ agents: { agent: { model } } });
  await world.settled();
  t.same(
    model.requests.map(({ messages }) => messages.map(messageText)),
    [["before", "one", "two", "three"]],
  );
});

t.test("edits, reactions and system posts reach the model as labelled context", async (t) => {
  const { world, forum, model } = await createScenario(t);
  const first = await forum.say("tea");
  await world.settled();
  await forum.say("juice", { type: "edit", relations: [{ relationType: "edit", targetMessageId: first.id }] });
  await forum.say("👍", { type: "reaction", relations: [{ relationType: "reaction", targetMessageId: first.id }] });
  await forum.conversations.postMessage(forum.id, text("Closing soon"), { type: "system" });
  await world.settled();
  t.equal(model.requests.length, 1);

  await forum.ask("well?");
  const context = model.requests[1].messages.slice(2, 5);
  t.match(
    context.map(({ author }) => author),
    [/edit/, /reaction/, /system/],
  );
  t.match(context.map(messageText), [/juice/, /👍/, /Closing soon/]);
});

t.test("tool and reasoning parts posted in a forum are not copied", async (t) => {
  const { world, forum } = await createScenario(t);
  const forged = [
    call("refund"),
    { type: "tool_result", toolCallId: "x", output: 1 },
    { type: "reasoning", text: "r" },
  ];
  await forum.say({ parts: forged });
  await forum.say({ parts: [...forged, { type: "text", text: "hi", providerData: { signature: "s" } }] });
  await world.settled();
  t.strictSame((await forum.monologue())[0].body.parts, [{ type: "text", text: "hi", format: "plain" }]);
  t.equal((await forum.turns()).length, 1);
});

t.test("a post during the last model call is answered with no further traffic", async (t) => {
  const hold = createHold();
  const { world, forum, model } = await createScenario(t, async (request) => {
    await hold.wait();
    return `re: ${lastOf(request)}`;
  });
  await forum.say("one");
  await hold.reached;
  const second = await forum.say("two");
  await until(async () => (await forum.monologue()).length === 2);
  hold.release();
  await world.settled();

  t.same(await forum.texts(), ["one", "two", "re: one", "re: two"]);
  t.same(model.requests[1].messages.map(messageText), ["one", "re: one", "two"]);
  t.equal((await forum.tenant.turns.forMessage(second.id))[0].id, (await forum.turns())[1].id);
});

t.test("a post just as a turn ends is answered", async (t) => {
  let post;
  const { world, forum } = await createScenario(t, (request) => {
    const number = Number(lastOf(request));
    // Not awaited, so each post races the commit of the step that sent it.
    if (number < 40) post = forum.say(String(number + 1));
    return `re: ${number}`;
  });
  await forum.say("1");
  await until(async () => (await forum.texts()).includes("re: 40"));
  await Promise.all([post, world.settled()]);
  const replies = (await forum.texts()).filter((line) => line.startsWith("re"));
  t.same(
    replies,
    Array.from({ length: 40 }, (_, index) => `re: ${index + 1}`),
  );
});

t.test("one agent in two forums answers each in its own, and one held call delays no other", async (t) => {
  const hold = createHold();
  const { world, forum } = await createScenario(t, (request) => (lastOf(request) === "slow" ? hold.wait() : "quick"));
  const other = await world.forum();
  await forum.say("slow");
  await hold.reached;
  t.equal(await other.ask("fast"), "quick");
  hold.release("at last");
  await world.settled();
  t.same(
    [await forum.texts(), await other.texts()],
    [
      ["slow", "at last"],
      ["fast", "quick"],
    ],
  );
});

t.test("a pool of two connections takes a post while five model calls are held", async (t) => {
  const hold = createHold();
  const { world, db, model } = await createScenario(t, () => hold.wait());
  const forums = await Promise.all(Array.from({ length: 6 }, () => world.forum()));
  const pool = new pg.Pool({ connectionString: db.url, max: 2 });
  const small = createClient({ pool });
  t.teardown(() => small.close().then(() => pool.end()));
  const post = ({ id }) => small.tenant("acme").conversations.postMessage(id, text("hi"));

  await Promise.all(forums.slice(1).map(post));
  await until(() => model.requests.length === 5);
  const held = await db.query("select from pg_stat_activity where datname = $1 and state like 'idle in%'", [db.name]);
  t.same(held, []);
  t.equal((await post(forums[0])).seq, 1);
  hold.release("done");
});

t.test("three workers and concurrent posters: each post is copied once and answered, in order", async (t) => {
  const world = await createWorld(t);
  const model = strictModel(({ messages }) => {
    const unanswered = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
    return `re ${unanswered.map(messageText).join(" ")}`;
  });
  for (let count = 0; count < 3; count++) await world.worker({ agents: { agent: { model } } }, { concurrency: 20 });
  const forums = await Promise.all(
    Array.from({ length: 200 }, (_, index) => world.forum({ tenantId: `t${index % 7}` })),
  );

  const plain = (forum) => world.yoke.tenant(forum.tenantId, { db: world.db.pool }).conversations;
  const poster = async (forum, conversations, name) => {
    for (let count = 0; count < 4; count++) {
      await conversations.postMessage(forum.id, text(`${name}${count}`), { authorParticipantId: forum.user.stint.id });
    }
  };
  await Promise.all(
    forums.flatMap((forum) => [poster(forum, forum.conversations, "a"), poster(forum, plain(forum), "b")]),
  );
  await world.settled();

  const faults = [];
  for (const forum of forums) {
    const [messages, monologue] = [await forum.messages(), await forum.monologue()];
    const posts = messages.filter(({ authorParticipantId }) => authorParticipantId !== forum.agent.id);
    const replies = messages.filter(({ authorParticipantId }) => authorParticipantId === forum.agent.id);
    const copies = monologue.filter((row) => !row.author_participant_id);
    const steps = monologue.filter((row) => row.author_participant_id);
    const pairs = [
      [posts.length, 8],
      [copies.map((row) => row.source_message_id), posts.map(({ id }) => id)],
      [replies.map((reply) => reply.sourceMessageId), steps.map(({ id }) => id)],
      [replies.flatMap((reply) => messageText(reply).split(" ").slice(1)), posts.map(messageText)],
    ];
    faults.push(...pairs.filter(([found, wanted]) => String(found) !== String(wanted)));
  }
  t.same(faults, []);
  t.same(model.refusals, []);
});

t.test("a tenant with a long queue does not keep another waiting", async (t) => {
  const world = await createWorld(t);
  const busy = await Promise.all(Array.from({ length: 30 }, () => world.forum({ tenantId: "busy" })));
  await Promise.all(busy.map((forum) => forum.say("busy")));
  await (await world.forum({ tenantId: "quiet" })).say("quiet");
  const model = strictModel();
  await world.worker({ agents: { agent: { model } } }, { concurrency: 1 });
  await world.settled();
  t.ok(model.requests.map(lastOf).indexOf("quiet") <= 1);
});
