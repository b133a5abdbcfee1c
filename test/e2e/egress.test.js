import t from "tap";
import { afterTools, createScenario, lastOf } from "../support/scenario.js";
import { until } from "../support/until.js";
import { call, text } from "../support/world.js";

t.jobs = 3;

const words = { type: "text", text: "words", format: "plain" };

t.test("what leaves a monologue", async (t) => {
  const { world, forum: first } = await createScenario(t, () => []);
  const result = { type: "tool_result", toolCallId: "call_look", output: "secret" };
  const rows = [
    ["agent-authored text", { parts: [words] }, { forwarded: true }],
    ["agent-authored tool_call only", { parts: [call("look")] }],
    ["system-authored tool_result", { parts: [result] }, { bySystem: true }],
    ["system-authored text", { parts: [words] }, { bySystem: true }],
    ["agent text with a tool_call", { parts: [words, call("look")] }, { forwarded: true }],
    ["agent text with reasoning", { parts: [{ type: "reasoning", text: "hm" }, words] }, { forwarded: true }],
    ["agent text with providerData", { parts: [{ ...words, providerData: { a: 1 } }] }, { forwarded: true }],
    ["agent text of type reply", { parts: [words] }, { forwarded: true, type: "reply" }],
    ["blank agent text", text(" \n\t\u00a0\u200b")],
    ["agent text marked as guidance", { parts: [words], meta: { guardianInject: true } }],
    [
      "agent text that names another forum",
      { parts: [words], meta: { sourceConversationId: first.id } },
      { forwarded: true },
    ],
  ];
  for (const [name, body, { forwarded, bySystem, type } = {}] of rows) {
    const forum = await world.forum();
    const { monologueId } = forum.agent.metadata;
    const [agent] = await forum.conversations.listParticipants(monologueId);
    await forum.conversations.postMessage(monologueId, body, { authorParticipantId: bySystem ? null : agent.id, type });
    await world.settled();
    const arrived = (await forum.messages()).map((message) => [message.type, message.body.parts]);
    t.strictSame(arrived, forwarded ? [["message", [words]]] : [], name);
  }

  await first.say("from Ada");
  await world.settled();
  t.equal((await first.monologue()).length, 1);
  t.same(await first.texts(), ["from Ada"], "an ingested copy");
});

t.test("reasoning stays in the monologue", async (t) => {
  const { forum } = await createScenario(t, () => [
    { type: "reasoning", text: "secret" },
    { type: "text", text: "Hi" },
  ]);
  await forum.ask("hello");
  t.strictSame((await forum.messages())[1].body.parts, [{ type: "text", text: "Hi", format: "markdown" }]);
});

t.test("empty and blank answers end the turn, and are neither forwarded nor replayed", async (t) => {
  const answers = { none: [], empty: "", newline: "\n", real: "at last" };
  const { world, forum, model } = await createScenario(t, (request) => answers[lastOf(request)]);
  for (const word of Object.keys(answers)) {
    await forum.say(word);
    await world.settled();
  }
  t.same(await forum.texts(), [...Object.keys(answers), "at last"]);
  t.same(
    (await forum.turns()).map(({ status }) => status),
    ["done", "done", "done", "done"],
  );
  t.same(model.refusals, []);
});

const twoSteps = (request) => (afterTools(request) ? "step two" : [{ type: "text", text: "step one" }, call("look")]);

t.test("a copy that fails holds back the next, and only in its own forum", async (t) => {
  const { world, db, forum } = await createScenario(t, twoSteps, { tools: { look: () => "ok" } });
  await db.query(`
    create function refuse() returns trigger language plpgsql as $$ begin raise 'not now'; end $$;
    create trigger refuse before insert on yoke.messages for each row
    when (new.conversation_id = '${forum.id}' and new.body::text like '%step one%') execute function refuse()`);
  await forum.say("go");
  await forum.turnWith("done");
  t.match(await until(() => db.one("select * from yoke.set_aside")), { stage: "egress", error: "not now" });
  t.equal(await (await world.forum()).ask("go"), "step one");
  t.same(await forum.texts(), ["go"]);

  await db.query("drop trigger refuse on yoke.messages");
  await world.settled();
  t.same(await forum.texts(), ["go", "step one", "step two"]);
});

t.test('forward: "final" holds back text that comes with a tool call', async (t) => {
  const { world, forum } = await createScenario(t, twoSteps, {
    tools: { look: () => "ok" },
    agent: { forward: "final" },
  });
  t.equal(await forum.ask("go"), "step two");
  const overridden = await world.forum({ tenantId: "other", config: { forward: "all" } });
  t.equal(await overridden.ask("go"), "step one");
});

t.test("a reply gets into a forum that posters never leave unlocked", async (t) => {
  const { world, db, forum } = await createScenario(t);
  let isAnswered = false;
  const hog = async () => {
    const client = await db.connect();
    const { conversations } = world.yoke.tenant("acme", { db: client });
    while (!isAnswered) {
      await client.query("begin");
      await conversations.postMessage(forum.id, text("noise"), { type: "system" });
      await client.query("select pg_sleep(0.01); commit");
    }
  };
  const hogs = [hog(), hog(), hog()];
  await forum.say("hello");
  await until(() => db.one("select from yoke.messages where author_participant_id = $1", [forum.agent.id]));
  isAnswered = true;
  await t.resolves(Promise.all(hogs));
});
