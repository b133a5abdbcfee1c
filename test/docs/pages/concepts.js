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
}
