// Hand-overs where they meet edits, defaults, reviews, compaction and Slack.
import t from "tap";
import { slackBridge } from "../../dist/index.js";
import { refund, relaying } from "../delegation/team.js";
import { serve } from "../support/server.js";
import { startSlack } from "../support/slack.js";
import { rowsHolding } from "../support/sql.js";
import { strictModel } from "../support/strict-model.js";
import { until } from "../support/until.js";
import { call, createWorld } from "../support/world.js";
import { answering, createDesk, linesOf, saying, transfer } from "./desk.js";
import config from "./yoke.config.js";

t.jobs = 3;

const withRefund = { script: relaying(transfer("billing"), call("refund")), tools: ["refund"] };

t.test("an edit of the open question reaches the new agent after it, and once", async (t) => {
  const desk = await createDesk(t, { triage: withRefund }, { tools: { refund } });
  const { forum } = desk;
  const post = await forum.say("Refund order 12");
  await desk.turnOf("triage", "waiting");
  const relations = [{ relationType: "edit", targetMessageId: post.id }];
  await forum.say("Refund order 13", { type: "edit", relations });
  await desk.outcome();
  await desk.handOver("billing");
  await desk.outcome();

  const [request, ...more] = desk.requestsOf("billing");
  const asked = linesOf(request).filter((line) => line.startsWith("Ada"));
  t.match(asked, ["Ada: Refund order 12", /^Ada \[edit]: .*Refund order 13/s]);
  t.same([asked.length, more, request.context.requester.id], [2, [], forum.user.actor.id]);
});

t.test("a forum is not handed to an agent that has no model", async (t) => {
  const world = await createWorld(t);
  const [first, second] = ["misspelt", "own"].map((name) => ({
    model: strictModel(relaying(transfer(name))),
    handoffs: [name],
  }));
  await world.worker({ agents: { first, second, own: { instructions: "Each tenant gives this one a model." } } });
  const forums = [await world.forum({ agents: ["first"] }), await world.forum({ agents: ["second"] })];
  for (const forum of forums) t.match(await forum.ask("Go"), /Nothing was handed over, because .* has no model/);

  await forums[1].tenant.agents.create("own", { model: "demo" });
  await forums[1].ask("Again");
  t.match((await forums[1].conversations.roster(forums[1].id)).at(-1), { name: "own" });
});

t.test("the review and the locked cap of defaults follow a forum to an agent that a tenant made", async (t) => {
  const world = await createWorld(t);
  const model = async ({ context }) => ({
    parts: [context.agent === "front" ? transfer("mine") : saying("SECRET")],
    usage: { inputTokens: 100, outputTokens: 0 },
  });
  const review = ({ text }) => (text ? { action: "replace", text: "Reviewed" } : { action: "send" });
  const defaults = { model, review, maxTokensPerDay: 100, locked: ["maxTokensPerDay"] };
  await world.worker({ defaults, agents: { front: {} } });
  const forum = await world.forum({ agents: ["front"], config: { handoffs: ["mine"] } });
  t.equal(await forum.ask("Go"), "Reviewed");

  const [mine, another] = [await forum.tenant.agents.create("mine"), await forum.tenant.agents.create("another")];
  await forum.tenant.agents.handoff(forum.id, mine.id, another.id);
  await forum.ask("More");
  t.match((await forum.turns()).at(-1), { actor_id: another.id, status: "failed", error: /maxTokensPerDay/ });
});

t.test("locked handoffs and turnPer hold against a config that was stored earlier", async (t) => {
  const world = await createWorld(t);
  const stored = { handoffs: ["mine"], turnPer: "conversation" };
  const forum = await world.forum({ agents: ["triage"], config: stored });
  const bob = await forum.join("Bob");
  await forum.say("One");
  await bob.say("Two");
  const triage = { model: strictModel(() => [transfer("billing")]), handoffs: ["billing"] };
  const billing = { model: strictModel(answering) };
  await world.worker({ defaults: { turnPer: "author", locked: ["turnPer", "handoffs"] }, agents: { triage, billing } });
  await world.settled();

  t.same(
    triage.model.requests.map(({ tools }) => tools.map(({ name }) => name)),
    [["transfer_to_billing"]],
  );
  t.same((await forum.texts()).slice(2), ["billing on One", "billing on Two"]);
  t.same(
    billing.model.requests.map(({ context }) => context.requester.key),
    ["Ada", "Bob"],
  );
  await t.rejects(forum.tenant.agents.create("billing", { handoffs: [] }), /config\.handoffs is locked/);
});

t.test('under forward: "final" only the new agent speaks, and the explanation says why', async (t) => {
  const desk = await createDesk(t, { triage: { forward: "final" } });
  const post = await desk.forum.say("Go");
  await desk.outcome();
  t.same(await desk.forum.texts(), ["Go", "billing on Go"]);
  t.ok((await desk.tenant.turns.explain(post.id)).some(({ detail }) => /final/.test(detail)));
});

t.test("a question that compaction has carried is answered, and erased from every monologue", async (t) => {
  const script = (request) => {
    if (request.purpose === "summary") return "They talked.";
    return linesOf(request).at(-1) === "Ada: Hello" ? "Hi. ".repeat(200) : [saying(" ")];
  };
  const desk = await createDesk(t, { triage: { script }, billing: { script: () => "Answered" } });
  const { forum, tenant, db } = desk;
  await forum.ask("Hello");
  const post = await forum.say("My secret invoice?");
  await desk.outcome();
  await tenant.agents.compact(forum.id, forum.agent.actorId);
  await until(() => db.one("select id from yoke.stream where type = 'agent.monologue.compacted'"));
  await desk.outcome();
  await desk.handOver("billing");
  t.equal(await desk.outcome(), "Answered");
  const [request] = desk.requestsOf("billing");
  t.same([linesOf(request).at(-1), request.context.requester.key], ["Ada: My secret invoice?", "Ada"]);

  await forum.conversations.eraseMessage(post.id);
  t.same(await rowsHolding(db, "secret invoice"), []);
  await forum.conversations.delete(forum.id);
  t.same(await db.query("select from yoke_private.handoffs union all select from yoke.conversations"), []);
});

t.test("a Slack thread stays with the new agent, even when the bot is mentioned again", async (t) => {
  const world = await createWorld(t);
  const slack = await startSlack(t);
  const bridges = { slack: slackBridge(slack.options) };
  await world.worker({ agents: { ...config.agents, agent: config.agents.triage }, bridges });
  const url = `${(await serve(t, world, { bridges })).url}/bridges/slack`;
  let root;
  for (const text of [`${slack.mention} one`, "two", `${slack.mention} three`]) {
    const event = await slack.write(text, { thread_ts: root?.ts });
    root ??= event;
    await slack.send(url, event);
    await world.settled();
  }
  const posts = (await slack.replies(root)).map(({ text }) => text);
  t.match(posts, ["One moment.", /^billing on .*one/, "billing on two", /^billing on .*three/]);
  t.equal(posts.length, 4);
});
