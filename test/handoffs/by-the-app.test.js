// agent_handoff.
import t from "tap";
import { refund, relaying } from "../delegation/team.js";
import { call, createWorld } from "../support/world.js";
import { answering, createDesk, linesOf } from "./desk.js";

t.jobs = 3;

t.test("with nothing open it starts no turn, and the note is there for the next", async (t) => {
  const desk = await createDesk(t, { triage: { script: answering } });
  await desk.forum.ask("Hello");
  const stint = await desk.handOver("billing", { note: "A good customer" });
  t.ok(stint.metadata.monologueId);
  t.equal(await desk.outcome(), "triage on Hello");
  t.equal(await desk.forum.ask("Invoice?"), "billing on Invoice?");
  t.match(linesOf(desk.requestsOf("billing")[0]).at(-2), /^\[handoff]: .*"triage".*\nA good customer$/);
});

t.test("a turn under way is cancelled, and the new agent answers its input", async (t) => {
  const triage = { script: relaying(call("refund")), tools: ["refund"] };
  const desk = await createDesk(t, { triage }, { tools: { refund } });
  const post = await desk.forum.say("Refund");
  await desk.turnOf("triage", "waiting");
  await desk.handOver("billing");
  t.equal(await desk.outcome(), "billing on Refund");
  t.same(await desk.statuses(), ["cancelled", "done"]);
  t.equal(desk.requestsOf("billing")[0].context.requester.id, desk.forum.user.actor.id);
  const line = (await desk.tenant.turns.explain(post.id)).find(({ event }) => event === "handed_over");
  t.match(line.detail, /^agent_handoff .* to billing/);
});

for (const [name, triage] of Object.entries({
  failed: { script: () => Promise.reject(Object.assign(new Error("No"), { status: 400 })) },
  "only gave an output": { script: () => '"billing"', output: { enum: ["billing"] } },
})) {
  t.test(`the question of a turn that ${name} is still open`, async (t) => {
    const desk = await createDesk(t, { triage });
    await desk.forum.say("Invoice?");
    await desk.outcome();
    await desk.handOver("billing");
    t.equal(await desk.outcome(), "billing on Invoice?");
  });
}

t.test("a question that a person has answered since is not open, and the new agent is not paused", async (t) => {
  const triage = { script: relaying(call("refund")), tools: ["refund"] };
  const { forum, tenant, ...desk } = await createDesk(t, { triage }, { tools: { refund } });
  await forum.say("Refund");
  await desk.turnOf("triage", "waiting");
  await tenant.agents.pause(forum.id, forum.agent.actorId);
  await (await forum.join("Grace")).say("Done");
  await desk.handOver("billing");
  t.equal(await desk.outcome(), "Done");
  t.equal(await forum.ask("Thanks"), "billing on Thanks");
});

/** A forum whose post has been taken by a turn, in a world with no worker. */
async function unattended(t, stintMetadata) {
  const world = await createWorld(t);
  const forum = await world.forum({ agents: ["triage"], stintMetadata });
  const ids = {};
  for (const name of ["triage", "billing", "sales"]) ids[name] = (await forum.tenant.agents.create(name)).id;
  await forum.say("First");
  await world.db.query("select yoke_private.outbox_drain('ingestion', 100, '{}', false, null)");
  const handOver = (from, to, options) =>
    forum.tenant.agents.handoff(forum.id, ids[from] ?? from, ids[to] ?? to, options);
  async function outcome() {
    const model = async (request) => ({ parts: [{ type: "text", text: answering(request) }] });
    await world.worker({ agents: { triage: { model }, billing: { model }, sales: { model } } });
    await world.settled();
    return forum.texts();
  }
  return { world, forum, ids, handOver, outcome };
}

t.test("input that ingestion has yet to bring survives two hand-overs, and is answered once", async (t) => {
  const { forum, handOver, outcome } = await unattended(t);
  await forum.say("Second");
  await handOver("triage", "billing");
  await handOver("billing", "sales");
  t.same(await outcome(), ["First", "Second", "sales on Second"]);
});

t.test("pausing the new agent at once keeps it from answering", async (t) => {
  const { forum, ids, handOver, outcome } = await unattended(t);
  await handOver("triage", "billing");
  await forum.tenant.agents.pause(forum.id, ids.billing);
  t.same(await outcome(), ["First"]);
  t.equal((await forum.turns()).length, 1);
});

t.test("a branch's open question is answered on the branch, and the stint's respond goes along", async (t) => {
  const { forum, handOver, outcome } = await unattended(t, { respond: "always" });
  const branch = await forum.conversations.createBranch(forum.id, (await forum.messages())[0].id);
  await forum.say("Aside", { branchId: branch.id });
  t.match(await handOver("triage", "billing"), { metadata: { respond: "always" } });
  t.same(await outcome(), ["First", "billing on First"]);
  t.same(await forum.texts(branch.id), ["First", "Aside", "billing on Aside"]);
});

t.test("of two at once, one is made, and bad ones are refused", async (t) => {
  const { world, forum, handOver } = await unattended(t);
  const foreign = await world.yoke.tenant("rival").agents.create("billing");
  await t.rejects(handOver("triage", foreign.id), { code: "YK404" });
  await t.rejects(handOver("triage", forum.user.actor.id), { code: "YK400", message: /agent_pause/ });
  await t.rejects(handOver("triage", "triage"), { code: "YK409" });
  await t.rejects(handOver("sales", "billing"), { code: "YK404" });
  await t.rejects(handOver("triage", "billing", { note: "x".repeat(10_001) }), { code: "YK413" });

  const outcomes = await Promise.allSettled([handOver("triage", "billing"), handOver("triage", "sales")]);
  t.same(outcomes.map(({ reason }) => reason?.code ?? "made").sort(), ["YK404", "made"]);
});
