import assert from "node:assert/strict";
import { medianMs } from "../lib/measure.js";
import { toolCalls } from "../lib/scene.js";
import { textBody } from "../lib/stack.js";

/** Calls a tool, and says what it gave. */
async function askWho({ messages }) {
  const { role, body } = messages.at(-1);
  return role === "tool" ? textBody(body.parts[0].output) : toolCalls(1, "who", {});
}

export async function run({ start, compare }) {
  const agents = {
    agent: { model: async () => textBody("ok"), turnPer: "author" },
    asker: { model: askWho, tools: ["who"] },
  };
  const who = { description: "Who asks", input: { type: "object" }, execute: (_, { requester }) => requester.id };
  const scene = await start({ config: { agents, tools: { who } } });
  const { conversations } = scene;
  const createActors = (length) => Promise.all(Array.from({ length }, () => conversations.createActor()));

  await compare("a turn whose tool reads the requester", "people in the forum", [2, 500], async (size) => {
    const forum = await scene.addAgent(await scene.openQuietForum(), "asker");
    for (const actor of await createActors(size - 1)) await conversations.addParticipant(forum.id, actor.id);
    return medianMs(async () => assert.equal(await scene.turn(forum, "Who am I?"), forum.actorId), 20);
  });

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
