// `turnPer` in a file that the database does not go by: its worker has yet to start, or serves one tenant.
import t from "tap";
import { refund, resultsOf } from "../delegation/team.js";
import { strictModel } from "../support/strict-model.js";
import { until } from "../support/until.js";
import { call, createWorld, lastText, text } from "../support/world.js";

t.jobs = 2;

const askersOf = async (forum) => (await forum.turns()).map(({ requester_actor_id }) => requester_actor_id);

t.test("posts that two people make to a monologue before any worker runs get a turn each", async (t) => {
  const world = await createWorld(t);
  const forum = await world.forum();
  const people = [forum.user.actor.id, (await forum.join("Bob")).actor.id];
  const { monologueId } = forum.agent.metadata;
  for (const actorId of people) {
    const stint = await forum.conversations.addParticipant(monologueId, actorId);
    const body = { ...text("Mine?"), meta: { sourceMessageId: "the app's own" } };
    await forum.conversations.postMessage(monologueId, body, { authorParticipantId: stint.id });
  }
  await world.worker({ agents: { agent: { model: strictModel(() => "Yours"), turnPer: "author" } } });
  await world.settled();
  t.same(await askersOf(forum), people);
});

t.test("a timer that a worker for one tenant fires does not join a person's turn", async (t) => {
  const world = await createWorld(t);
  const model = strictModel((request) =>
    resultsOf(request).length === 0 && lastText(request) === "Refund" ? [call("refund")] : "Done",
  );
  const agent = { model, tools: ["refund"], turnPer: "author" };
  await world.worker({ agents: { agent }, tools: { refund } }, { onlyTenantId: "acme" });
  const forum = await world.forum();
  const bob = await forum.join("Bob");
  await forum.say("Refund");
  await forum.turnWith("waiting");
  await bob.say("And me?");
  await world.settled();
  await forum.tenant.agents.schedule(forum.id, forum.agent.actorId, "Tick", { runAt: new Date() });
  await until(async () => (await forum.monologue()).some(({ trace }) => trace?.note === "timer"));
  const [approval] = await forum.tenant.tools.listApprovals({ status: "pending" });
  await forum.tenant.tools.approve(approval.id, { decidedBy: "Grace" });
  await world.settled();
  t.same(await askersOf(forum), [forum.user.actor.id, bob.actor.id, null]);
});
