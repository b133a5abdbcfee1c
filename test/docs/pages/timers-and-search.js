import { echo } from "../../support/world.js";

export default async function (t, { world, code, sql, psql, set, withClient, forum: openForum }) {
  const forum = await openForum();
  const posted = await forum.say("Please refund order 1001");
  await set({ ada: forum.user.actor.id, message: posted.id });

  await sql("yoke.agent_schedule(");
  t.match(await sql("yoke.conversation_search("), /^1\|.*refund order 1001/);
  const found = await withClient(`
    const { agents, conversations } = yoke.tenant("acme");
    const [forum, agent, ada] = [{ id: "${forum.id}" }, { id: "${forum.agent.actorId}" }, { id: "${forum.user.actor.id}" }];
    const tomorrow = new Date(Date.now() + 86_400_000);
    ${code("agents.unschedule(")}
    ${code("conversations.search(")}
    console.log(matches[0].id);`);
  t.equal(found.trim(), posted.id);
  t.equal(await psql("select prompt from yoke.schedules"), "Post the open tickets.", "only the cron timer is left");

  await world.worker({ agents: { support: { model: echo } } });
  await world.settled();
  const [query, ...shown] = code("yoke.turn_explain(").split("\n");
  const explained = await psql(query.slice("=> ".length));
  t.match(explained, /^support\|answer\|It calls for an answer.*^support\|turn_done\|/ms);
  t.match(shown.join("\n"), /support \| answer +\| It calls for an answer/);
}
