import assert from "node:assert/strict";
import { medianMs } from "../lib/measure.js";
import { bySize } from "../lib/scene.js";
import { prose, textBody } from "../lib/stack.js";

export async function run({ start, compare }) {
  const scene = await start();
  const forumOf = bySize(async (size) => {
    const forum = await scene.openQuietForum();
    await scene.fill(forum, 10, { body: textBody("The zeppelin is late.") });
    await scene.fill(forum, size, { body: textBody(`${prose()} Kind regards.`) });
    await scene.query("vacuum analyze yoke.messages");
    return forum;
  });

  for (const [operation, question] of [
    ["a rare word", "Why was the zeppelin late?"],
    ["words in every message", "Who sent kind regards?"],
  ]) {
    await compare(operation, "messages", [1000, 20_000], async (size) => {
      const { actorId: viewerActorId } = await forumOf(size);
      const ask = () => scene.conversations.recall(question, { viewerActorId });
      return medianMs(async () => assert.equal((await ask()).length, 10), 10);
    });
  }
}
