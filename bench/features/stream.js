import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setImmediate as nextTick } from "node:timers/promises";
import { textOf } from "../../dist/index.js";
import { eventsOf, openViewer } from "../lib/events.js";
import { elapsedMs, inParallel, medianMs } from "../lib/measure.js";
import { prose, textBody } from "../lib/stack.js";

/** Writes as many words as the post asks for, one at a time. */
async function model({ messages, onText }) {
  const words = Number(textOf(messages.at(-1).body));
  for (let word = 0; word < words; word++) await nextTick(onText?.("word "));
  return textBody("word ".repeat(words));
}

export async function run({ start, compare }) {
  const scene = await start({ config: { agents: { agent: { model, contextTokens: 2_000_000 } } } });
  const api = await scene.serve();

  async function timeFanOut(size, open) {
    const forum = await scene.openQuietForum();
    const viewers = await inParallel(size, () => open(forum));
    const ms = await medianMs(async () => {
      const { id, seq } = await scene.postThroughClient(forum, prose());
      for (const message of await Promise.all(viewers.map((viewer) => viewer.reach(seq)))) assert.equal(message.id, id);
    }, 10);
    await Promise.all(viewers.map((viewer) => viewer.close()));
    return ms;
  }

  function watch(forum) {
    const messages = scene.conversations.watch(forum.id, { viewerActorId: forum.actorId });
    return { reach: async () => (await messages.next()).value, close: () => messages.return() };
  }

  await compare("a post reaches all, HTTP", "viewers", [1, 200], (size) =>
    timeFanOut(size, (forum) => openViewer(api, forum)),
  );
  await compare("a post reaches all, client", "viewers", [1, 200], (size) => timeFanOut(size, watch));

  await compare("a viewer catches up", "messages", [500, 5000], async (size) => {
    const forum = await scene.openQuietForum();
    const lastId = await scene.fill(forum, size);
    return elapsedMs(async () => {
      const viewer = await openViewer(api, forum);
      assert.equal((await viewer.reach(size)).id, lastId);
      await viewer.close();
    });
  });

  await compare("useChat, to the end of the answer", "words", [10, 10_000], async (size) => {
    const forum = await scene.openForum();
    return medianMs(async () => {
      const messages = [{ id: randomUUID(), role: "user", ...textBody(String(size)) }];
      const body = JSON.stringify({ id: forum.id, authorParticipantId: forum.participantId, messages });
      let text = "";
      for await (const { data } of eventsOf(await api.send("/chat", { method: "POST", body }))) {
        if (data !== "[DONE]") text += JSON.parse(data).delta ?? "";
      }
      assert.equal(text, "word ".repeat(size));
    }, 10);
  });
}
