import t from "tap";
import { slackBridge, webhookBridge } from "../../dist/index.js";
import { answering, ask, createTeam, refund, relaying } from "../delegation/team.js";
import { openEvents } from "../support/events.js";
import { calling, createHold, createScenario } from "../support/scenario.js";
import { serve } from "../support/server.js";
import { startSlack } from "../support/slack.js";
import { strictModel } from "../support/strict-model.js";
import { until } from "../support/until.js";
import { startWebhookReceiver } from "../support/webhook-receiver.js";
import { call, createWorld, lastText } from "../support/world.js";
import { createStage, notice } from "./scene.js";

t.setTimeout(120_000);
const { world, open } = await createStage(t);
const output = { type: "object", properties: { team: { type: "string" } }, required: ["team"] };

t.test("a sub-agent's held reply shows under the top forum, and its parent gets what was released", async (t) => {
  const { db, forum, tenant, outcome } = await createTeam(t, {
    lead: { script: relaying(ask("middle")), agents: ["middle"] },
    middle: { script: relaying(ask("clerk")), agents: ["clerk"] },
    clerk: { script: answering, forward: "held" },
  });
  await forum.say("Go");
  const reply = await until(async () => (await tenant.replies.listHeld())[0]);
  const turn = await db.one("select conversation_id from yoke.turns where id = $1", [reply.turnId]);
  t.match(reply, { conversationId: forum.id, childConversationId: turn.conversation_id, text: "did Look into it" });
  for (const conversationId of [forum.id, turn.conversation_id])
    t.same(await tenant.replies.listHeld({ conversationId }), [reply]);
  await tenant.replies.release(reply.id, { decidedBy: "Sam", text: "Edited" });
  t.equal(await outcome(), "Edited");
  const events = "select type from yoke.stream where conversation_id = $1 and type ^@ 'agent.reply' order by id";
  t.same(await db.query(events, [forum.id]), [{ type: "agent.reply.held" }, { type: "agent.reply.released" }]);
});

t.test("under output, a prepare hook's reply is the value, and fails the turn if it does not fit", async (t) => {
  const seen = [];
  const review = ({ calls }) => seen.push(calls) && { action: "send" };
  const { forum, model, texts } = await open(t, () => "unused", {
    output,
    review,
    prepare: ({ input }) => ({ reply: input }),
  });
  for (const reply of ['{"team": "billing"}', '{"team": 7}', "We are closed"]) {
    await forum.say(reply);
    await world.settled();
  }
  const failed = { status: "failed", error: /reply of a prepare hook is not a value that fits/ };
  t.match(await forum.turns(), [{ status: "done", output: { team: "billing" } }, failed, failed]);
  t.same(await texts(), ['{"team": "billing"}', '{"team": 7}', notice, "We are closed", notice]);
  t.same(seen, [[{ name: "give_output", input: { team: "billing" } }]]);
  t.same(model.requests, []);
});

t.test("a prepare hook's tools can take a sub-agent away, but not the output", async (t) => {
  let offered;
  function prepare({ tools }) {
    offered = tools;
    return { tools: ["ask_kept"] };
  }
  const script = () => [call("give_output", { team: "billing" })];
  const { forum, model } = await open(t, script, { output, prepare, tools: ["act"], agents: ["kept", "gone"] });
  await forum.say("hi");
  await world.settled();
  t.same(offered, ["act", "ask_kept", "ask_gone"]);
  t.same(model.requests[0].tools.map(({ name }) => name).sort(), ["ask_kept", "give_output"]);
  t.match(await forum.turns(), [{ status: "done", output: { team: "billing" } }]);
});

t.test("a label shows only once its step is released, and never under forward: none", async (t) => {
  let hold;
  const tools = { look: { label: "Looking", execute: () => hold.wait() } };
  const review = ({ calls }) => ({ action: calls.length > 0 ? "hold" : "send" });
  const { world } = await createScenario(t, calling(call("look")), { agent: { review }, tools });
  const server = await serve(t, world);
  for (const [forward, labels] of Object.entries({ all: ["Looking"], none: [] })) {
    hold = createHold();
    const forum = await world.forum({ config: { forward } });
    const shown = async () => (await forum.tenant.tools.listLabels(forum.id)).map(({ label }) => label);
    const stream = await openEvents(t, await server.asActor(forum.user.actor.id), forum.id);
    await forum.say("hi");
    await stream.first("turns", ({ turns }) => turns[0]?.status === "waiting");
    t.same(await shown(), []);
    t.notMatch(JSON.stringify(stream.events), "Looking");

    const [reply] = await forum.tenant.replies.listHeld();
    await forum.tenant.replies.release(reply.id, { decidedBy: "Sam" });
    await hold.reached;
    t.same(await shown(), labels);
    const { turns } = await until(() => {
      const latest = stream.all("turns").at(-1);
      return latest.turns[0]?.status === "running" && latest;
    });
    t.same(turns[0].labels ?? [], labels);
    hold.release();
    await world.settled();
  }
});

t.test("the person who asked decides a sub-agent's call from the top forum, and nobody else does", async (t) => {
  const { world, forum, outcome } = await createTeam(
    t,
    {
      lead: { script: relaying(ask("clerk")), agents: ["clerk"] },
      clerk: { script: relaying(call("refund", { order: 42 })), tools: ["refund"] },
    },
    { tools: { refund: { ...refund, approver: "requester" } } },
  );
  const server = await serve(t, world);
  const people = [forum.user, await forum.join("Bob")];
  const [ada, bob] = await Promise.all(people.map(({ actor }) => server.asActor(actor.id)));
  const stream = await openEvents(t, ada, forum.id);
  await forum.say("Go");
  const [id] = (await stream.first("approvals")).ids;
  const list = `/approvals?conversationId=${forum.id}&status=pending`;
  t.match((await ada.get(list)).body.items, [{ id, conversationId: forum.id, input: { order: 42 } }]);
  t.same((await bob.get(list)).body.items, []);
  t.equal((await bob.post(`/approvals/${id}/approve`, {})).status, 404);
  t.match(await ada.post(`/approvals/${id}/approve`, {}), { status: 200, body: { decidedBy: forum.user.actor.id } });
  t.equal(await outcome(), "refunded");
});

t.test("Slack and a webhook get what each verdict lets through, and no other word", async (t) => {
  const world = await createWorld(t);
  const [slack, receiver] = [await startSlack(t), await startWebhookReceiver(t)];
  const bridges = { slack: slackBridge(slack.options), hook: webhookBridge({ ...receiver.options, tenantId: "acme" }) };
  const model = strictModel((request) => `SECRET ${lastText(request)}`);
  const verdicts = [
    { action: "retry", feedback: "No" },
    { action: "replace", text: "Replaced" },
    { action: "block" },
    { action: "hold" },
    { action: "hold" },
  ];
  await world.worker({ agents: { agent: { model, review: () => verdicts.shift() } }, bridges });
  const url = `${(await serve(t, world, { bridges })).url}/bridges/slack`;
  const { replies } = world.yoke.tenant("acme");
  async function mention(thread_ts) {
    const event = await slack.write(`${slack.mention} hi`, { thread_ts });
    await slack.send(url, event);
    await world.settled();
    return event;
  }
  const root = await mention();
  await mention(root.ts);
  await mention(root.ts);
  await replies.discard((await replies.listHeld())[0].id, { decidedBy: "Sam" });
  await mention(root.ts);
  await replies.release((await replies.listHeld())[0].id, { decidedBy: "Sam", text: "Edited" });
  await world.settled();

  const sent = ["Replaced", notice, "Edited"];
  const posts = (await slack.replies(root)).map(({ text }) => text);
  t.same(posts, sent);
  const messages = receiver.received.flatMap(({ data: { message } }) => (message?.author.isAgent ? message.parts : []));
  t.same(
    messages.map(({ text }) => text),
    sent,
  );
  const bodies = [...slack.proxy.requests, ...receiver.requests].map(({ body }) => String(body)).join();
  t.match(bodies, "Replaced");
  t.notMatch(bodies, "SECRET");
});
