export default async function (t, { code, sql, psql, set, forum: openForum }) {
  const forum = await openForum();
  await set({ stint: forum.user.stint.id });
  await psql("listen yoke_stream");
  const [, seq, payload] = /^(\d+)\n.*?(\{.*\})/s.exec(await sql("conversation_post_message("));
  t.equal(seq, "1");
  const shown = JSON.parse(code('"conversationId":'));
  t.same(JSON.parse(payload), { ...shown, conversationId: forum.id, seq: 1 }, "the notification is as shown");

  await sql("create table tickets");
  await psql("insert into tickets values ('acme', :'forum')");
  await forum.conversations.delete(forum.id);
  t.equal(await psql("select count(*) from tickets"), "0");
}
