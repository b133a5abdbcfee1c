// What an import or a backfill does in plain SQL.
import assert from "node:assert/strict";
import { elapsedMs } from "../lib/measure.js";
import { prose, textBody } from "../lib/stack.js";

export async function run({ start, compare }) {
  const scene = await start();
  const postMany = (forum, size) =>
    scene.count(
      "generate_series(1, $4) n, yoke.conversation_post_message('bench', $1, case when n > 0 then $2::uuid end, $3)",
      ...[forum.id, forum.participantId, textBody(prose()), size],
    );

  await compare("posts to one forum in one transaction", "posts", [1000, 10_000], async (size) => {
    const forum = await scene.openQuietForum();
    return elapsedMs(async () => assert.equal(await postMany(forum, size), size));
  });

  await compare("conversation_post_messages", "posts", [1000, 10_000], async (size) => {
    const forum = await scene.openQuietForum();
    const ms = await elapsedMs(() => scene.fill(forum, size));
    assert.equal((await scene.conversations.get(forum.id)).lastSeq, size);
    return ms;
  });

  await compare("a burst, posted and answered", "posts", [500, 5000], async (size) => {
    const forum = await scene.openForum();
    const ms = await elapsedMs(() => scene.fill(forum, size).then(scene.settled));
    const taken = `yoke.messages m join yoke.turns t on t.id = m.turn_id
      where t.conversation_id = $1 and t.status = 'done' and m.gate = 'answer'`;
    assert.ok((await scene.count(taken, forum.id)) >= size);
    return ms;
  });

  await compare("an agent joins and answers", "earlier messages", [1000, 10_000], async (size) => {
    const forum = await scene.openQuietForum();
    await scene.fill(forum, size);
    return elapsedMs(async () => assert.equal(await scene.turn(await scene.addAgent(forum), "hello"), "re: hello"));
  });

  await compare("forums with an agent, in one transaction", "forums", [200, 2000], async (size) => {
    const agent = await scene.tenant.agents.create("agent");
    const opened = `generate_series(1, $2) n, yoke.conversation_create('bench', jsonb_build_object('n', n)) c,
      yoke.conversation_add_participant('bench', c.id, $1)`;
    return elapsedMs(async () => assert.equal(await scene.count(opened, agent.id, size), size));
  });
}
