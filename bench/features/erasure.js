import assert from "node:assert/strict";
import { elapsedMs, medianMs, repeat } from "../lib/measure.js";
import { bySize } from "../lib/scene.js";
import { prose, textBody } from "../lib/stack.js";

export async function run({ start, compare }) {
  const scene = await start();
  const { conversations } = scene;

  async function forumWithHistory(size) {
    const forum = await scene.openForum();
    await scene.fill(forum, size, { type: "system" });
    await scene.settled();
    return forum;
  }

  const sharedForum = bySize(forumWithHistory);
  await compare("erase a message", "messages in its forum", [100, 5000], async (size) => {
    const forum = await sharedForum(size);
    await scene.fill(forum, 12, { type: "system", body: textBody("secret") });
    await scene.settled();
    const secrets = await conversations.listMessages(forum.id, { viewerActorId: forum.actorId, maxRows: 12 });
    const ms = await medianMs((index) => conversations.eraseMessage(secrets[index].id), 10);
    assert.equal(await scene.count("yoke.messages where body #>> '{parts,0,text}' = 'secret'"), 0);
    return ms;
  });

  await compare("conversation_delete", "messages", [500, 5000], async (size) => {
    const forum = await forumWithHistory(size);
    const before = await scene.count("yoke.messages");
    const ms = await elapsedMs(() => conversations.delete(forum.id));
    assert.equal(await scene.count("yoke.messages"), before - 2 * size);
    return ms;
  });

  await compare("tenant_delete", "forums of one turn", [100, 2000], async (size) => {
    await repeat(size, 100, async () => scene.turn(await scene.openForum("leaving"), prose()));
    await scene.settled();
    const ms = await elapsedMs(() => scene.yoke.tenant("leaving").delete());
    for (const table of ["messages", "conversations", "actors", "turns"]) {
      assert.equal(await scene.count(`yoke.${table} where tenant_id = 'leaving'`), 0);
    }
    return ms;
  });
}
