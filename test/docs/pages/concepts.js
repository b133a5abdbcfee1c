import { echo } from "../../support/world.js";

export default async function (t, { world, sql, set, notRun }) {
  notRun("flowchart", "it is a diagram");

  await world.worker({ agents: { support: { model: echo } } });
  const forum = await world.forum({ agents: [] });
  await set({ forum: forum.id, agent: (await forum.tenant.agents.create("support")).id });
  await sql('"respond": "mention"');
  await forum.say("Anyone?");
  await world.settled();
  t.same(await forum.turns(), []);
  t.equal(await forum.ask("@support help"), "re: @support help");

  await set({ sam: (await forum.conversations.createActor()).id });
  const stintId = await sql("conversation_add_staff");
  t.match((await forum.conversations.roster(forum.id)).at(-1), { id: stintId, metadata: { staff: true } });
}
