import assert from "node:assert/strict";
import { medianMs } from "../lib/measure.js";
import { bySize } from "../lib/scene.js";
import { prose, textBody } from "../lib/stack.js";

export async function run({ start, compare }) {
  const model = async ({ memories }) => textBody(String(memories.length));
  const scene = await start({ config: { agents: { agent: { model, memory: true } } } });
  const { memories } = scene.tenant;
  const personWith = bySize(async (size) => {
    const forum = await scene.addAgent(await scene.openQuietForum());
    for (let at = 0; at < size; at++) await memories.put(forum.actorId, `key ${at}`, prose());
    return forum;
  });

  await compare("a turn with memory", "memories", [5, 100], async (size) => {
    const forum = await personWith(size);
    return medianMs(async () => assert.equal(await scene.turn(forum, "Hello"), String(size)), 15);
  });
  await compare("memory_put", "memories", [5, 100], async (size) => {
    const { actorId } = await personWith(size);
    return medianMs((index) => memories.put(actorId, "key 0", `Version ${index}`), 15);
  });
}
