export default async function (t, { world, sql, code, set, startWorker, forum: openForum }) {
  await sql("create function hide_cards");
  startWorker(code("export default defineConfig"));
  const forum = await openForum();
  t.match(await forum.ask("My card is 4111 1111 1111 1111"), /\[card\]/);

  await forum.say("I want a refund");
  await forum.turnWith("waiting");
  const [{ id }] = await forum.tenant.replies.listHeld();
  await set({ reply: id });
  t.match(await sql("reply_release("), new RegExp(`^${id}\\|.*It speaks of a refund.*^done`, "ms"));
  await world.settled();
  t.equal((await forum.texts()).at(-1), "We will look into it.");
}
