import t from "tap";
import { until } from "../support/until.js";
import { call, createWorld, lastText, latch, text } from "../support/world.js";

const world = await createWorld(t);
const { db } = world;
const usage = { inputTokens: 10, outputTokens: 2 };
let held;

async function model(request) {
  const said = lastText(request);
  if (request.purpose === "summary") return text("A summary.");
  if (said === "refund") return { parts: [...text("One moment.").parts, call("refund")], usage };
  if (said === "fail") throw Object.assign(new Error("no such model"), { status: 404 });
  if (said === "hush") return { parts: [] };
  if (said === "slow") await held;
  return { ...text("Done."), usage };
}
const refund = { description: "Refunds", input: { type: "object" }, approval: true, execute: () => "ok" };
const agent = { model, tools: ["refund"], forward: "final" };
const config = { agents: { agent, shy: { model, respond: "mention" } }, tools: { refund } };

const { turns, tools, agents } = world.yoke.tenant("acme");
const explain = async ({ id }) => (await turns.explain(id)).map((row) => `${row.agent} ${row.event}: ${row.detail}`);
const events = async ({ id }) => (await turns.explain(id)).map(({ event }) => event).join(" ");
const settle = (message) => world.settled().then(() => explain(message));

t.test("before a worker runs", async (t) => {
  const alone = await (await world.forum({ agents: [] })).say("hello");
  t.same(await explain(alone), ["null no_agent: No agent was in the forum."]);
  await t.rejects(world.yoke.tenant("other").turns.explain(alone.id), { code: "YK404" });

  const forum = await world.forum();
  const [first, second] = [await forum.say("one"), await forum.say("two")];
  t.same(await explain(first), ["agent queued: It is waiting for ingestion. No worker is running."]);
  const { id } = await db.one(
    "update yoke_private.outbox set error = 'disk full', retry_at = now() + '1 hour' where message_id = $1 returning id",
    [first.id],
  );
  t.match(await explain(first), [/set_aside: Its ingestion failed, .*: disk full/]);
  t.match(await explain(second), [`waits behind row ${id} of`]);
  await forum.tenant.setAside.discard(id);
  t.match(await explain(first), [/not_copied: .* set_aside_discard/]);
});

t.test("an answer is traced through approval and compaction, for each agent", async (t) => {
  await world.worker(config);
  const forum = await world.forum({ agents: ["agent", "shy"] });
  for (const words of ["early", "later"]) await forum.ask(words);
  const question = await forum.say("refund");
  await forum.turnWith("waiting");
  await world.settled();
  const { id } = await db.one("select id from yoke.approvals where status = 'pending'");
  t.equal(await events(question), "answer step withheld approval turn_waiting not_mentioned");
  t.match((await explain(question))[3], `waiting for approval, as call ${id}`);

  await agents.compact(forum.id, forum.agent.actorId);
  await tools.approve(id, { decidedBy: "maria", reason: "it came broken" });
  const lines = await settle(question);
  t.same(lines, [
    "agent answer: It calls for an answer.",
    "agent step: Step 1 used 10 input and 2 output tokens.",
    'agent withheld: The text was kept from the forum, because it came with a tool call, and forward is "final".',
    "agent approval: refund was approved by maria: it came broken",
    "agent tool: refund (worker) succeeded.",
    "agent compaction: The history was summarised.",
    "agent step: Step 2 used 10 input and 2 output tokens.",
    "agent reply: The text is in the forum at seq 6.",
    "agent turn_done: The turn is done. Steps: 2. Tokens: 20 input, 4 output.",
    "shy not_mentioned: It is only context, because it does not mention the agent.",
  ]);
  const reply = (await forum.messages()).at(-1);
  t.same((await explain(reply)).slice(1), lines.slice(1), "the reply leads to the same turn");
});

t.test("a follow-up is held, and then has its own turn", async (t) => {
  const forum = await world.forum();
  held = latch();
  await forum.say("slow");
  await forum.turnWith("running");
  const followUp = await forum.say(text("next", { followUp: true }));
  await until(async () => (await events(followUp)) === "answer held");
  t.match((await explain(followUp))[1], /held until the turn before it ends. That turn is running/);
  await agents.compact(forum.id, forum.agent.actorId);
  held.resolve();
  await world.settled();
  t.match(await events(followUp), /^answer (compaction )?step reply turn_done$/);
});

t.test("each way of getting no answer has its reason", async (t) => {
  const forum = await world.forum();
  const why = async (...post) => (await settle(await forum.say(...post))).join("\n");
  t.match(await why("hush"), /chose to say nothing/);
  t.match(await why("fail"), /notice: .*\n.*reply: .*\n.*turn_failed: .*Error: .*no such model/);
  t.match(await why(" "), /not_copied: .*nothing to copy/);
  t.match(await why("fyi", { type: "system" }), /context: .*this type starts no turn/);
  await agents.pause(forum.id, forum.agent.actorId);
  t.match(await why("hello"), /paused: .*the agent was paused/);
  await forum.conversations.leaveParticipant(forum.agent.id);
  t.match(await why("anyone?"), /not_copied: The agent had left/);
  const last = (await forum.messages()).at(-1);
  await forum.conversations.addParticipant(forum.id, forum.agent.actorId);
  t.match((await settle(last)).at(-1), /history: .*before the agent joined/);
});

t.test("a timer's firing is explained from the monologue", async (t) => {
  const forum = await world.forum();
  await agents.schedule(forum.id, forum.agent.actorId, "tick", { runAt: new Date() });
  await forum.turnWith("done");
  t.match(await settle((await forum.monologue())[0]), [/A timer fired/, /step/, /reply/, /turn_done/]);
});

t.test("deliveries follow the post and the reply that they carry", async (t) => {
  const forum = await world.forum();
  await db.query(
    "insert into yoke_private.subscriptions (name, kind, include_monologues) values ('hook', 'events', false)",
  );
  const question = await forum.say("hello");
  await until(async () => (await events(question)) === "delivery answer step reply delivery turn_done");
  t.equal((await explain(question))[4], "agent delivery: hook: pending. Attempts: 0.");
});
