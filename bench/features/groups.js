import assert from "node:assert/strict";
import { elapsedMs, inParallel } from "../lib/measure.js";
import { echoModel, prose, textBody } from "../lib/stack.js";

const names = ["ada", "bo", "cy", "di", "ed"];
const people = 50;

export async function run({ start, compare }) {
  const scene = await start({
    config: { agents: Object.fromEntries(names.map((name) => [name, { model: echoModel }])) },
  });
  const { conversations } = scene;

  async function timeChatter(postsEach, respond, textFor) {
    const forum = await conversations.create();
    for (const name of names) await scene.addAgent(forum, name, { respond });
    const stints = await inParallel(people, async (index) => {
      const actor = await conversations.createActor({ metadata: { name: `Person ${index}` } });
      return conversations.addParticipant(forum.id, actor.id);
    });
    const ms = await elapsedMs(async () => {
      await inParallel(people, async (index) => {
        for (let post = 0; post < postsEach; post++) {
          await conversations.postMessage(forum.id, textBody(textFor(index)), {
            authorParticipantId: stints[index].id,
          });
        }
      });
      await scene.settled();
    });
    const answered = await scene.count(
      `(select distinct post.id, t.actor_id from yoke.messages post, yoke.turn_for_message('bench', post.id) t
        where post.conversation_id = $1 and post.turn_id is null and t.status = 'done') answers`,
      forum.id,
    );
    assert.equal(answered, people * postsEach * (respond === "always" ? names.length : 1));
    return ms;
  }

  await compare("50 people, 5 agents who all answer", "posts each", [2, 20], (size) =>
    timeChatter(size, "always", () => prose()),
  );
  await compare("50 people, 5 agents who answer mentions", "posts each", [2, 20], (size) =>
    timeChatter(size, "mention", (index) => `@${names[index % names.length]} ${prose()}`),
  );
}
