export default async function (t, { code, sql, set, withClient, forum: openForum }) {
  const forum = await openForum();
  await forum.say("Please refund order 1001");
  const posted = await forum.say("The spare key is under the mat");
  await set({ ada: forum.user.actor.id });

  t.match(await sql("yoke.conversation_recall("), /^1\|.*refund order 1001/);
  const found = await withClient(`
    const { conversations } = yoke.tenant("acme");
    const ada = { id: "${forum.user.actor.id}" };
    ${code("conversations.recall(")}
    console.log(best.id);`);
  t.equal(found.trim(), posted.id);
}
