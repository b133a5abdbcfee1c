import assert from "node:assert/strict";
import { medianMs } from "../lib/measure.js";
import { textBody } from "../lib/stack.js";

export async function run({ start, compare }) {
  const scene = await start({
    config: { agents: { agent: { model: async () => textBody("ok"), turnPer: "author" } } },
  });
  const { conversations } = scene;
  const createActors = (length) => Promise.all(Array.from({ length }, () => conversations.createActor()));

  await compare("conversation_add_staff", "staff", [100, 2000], async (size) => {
    const { id } = await conversations.create();
    for (const actor of await createActors(size)) await conversations.addStaff(id, actor.id);
    const actors = await createActors(100);
    return medianMs(
      async (index) => assert.ok((await conversations.addStaff(id, actors[index].id)).metadata.staff),
      50,
    );
  });

  await compare('a turn under turnPer: "author"', "people posting at once", [10, 200], async (size) => {
    const { id } = await scene.addAgent(await scene.openQuietForum());
    const stints = [];
    for (const actor of await createActors(size)) stints.push(await conversations.addParticipant(id, actor.id));
    const startedAt = performance.now();
    await Promise.all(
      stints.map((stint) => conversations.postMessage(id, textBody("Hi"), { authorParticipantId: stint.id })),
    );
    await scene.settled();
    const ms = performance.now() - startedAt;
    assert.equal(
      await scene.count("yoke.turns where conversation_id = $1 and requester_actor_id is not null", id),
      size,
    );
    return ms / size;
  });
}
