import assert from "node:assert/strict";
import { textOf } from "../../dist/index.js";
import { openViewer } from "../lib/events.js";
import { medianMs } from "../lib/measure.js";
import { bySize } from "../lib/scene.js";
import { echoModel, prose, textBody } from "../lib/stack.js";

function interfacesOf({ query, conversations }, api) {
  return {
    SQL: {
      async post({ id, participantId }, body) {
        return (
          await query("select * from yoke.conversation_post_message('bench', $1, $2, $3)", id, participantId, body)
        )[0];
      },
      list: ({ id, actorId }) => query("select * from yoke.conversation_list_messages('bench', $1, $2)", id, actorId),
    },
    client: {
      post: ({ id, participantId }, body) =>
        conversations.postMessage(id, body, { authorParticipantId: participantId }),
      list: ({ id, actorId }) => conversations.listMessages(id, { viewerActorId: actorId }),
    },
    HTTP: {
      post: ({ id, participantId }, body) =>
        api.json(`/conversations/${id}/messages`, { body, authorParticipantId: participantId }),
      list: async ({ id }) => (await api.json(`/conversations/${id}/messages`)).items,
    },
  };
}

export async function run({ start, compare }) {
  // The window holds every turn unclipped.
  const scene = await start({ config: { agents: { agent: { model: echoModel, contextTokens: 2_000_000 } } } });
  const api = await scene.serve();
  const interfaces = interfacesOf(scene, api);
  const forumOf = bySize(async (size) => {
    const forum = await scene.openQuietForum();
    await scene.fill(forum, size);
    return forum;
  });

  async function timePost(post, body) {
    const [forum, text] = [await scene.openQuietForum(), textOf(body)];
    return medianMs(
      async () => assert.equal(textOf((await post(forum, body)).body), text),
      text.length > 1000 ? 10 : 100,
    );
  }

  async function timeTurn(name, text) {
    const { post } = interfaces[name];
    const forum = await scene.openForum();
    const viewer = name === "HTTP" ? await openViewer(api, forum) : undefined;
    const ask = viewer
      ? async () => textOf((await viewer.reach((await post(forum, textBody(text))).seq + 1)).body)
      : () => scene.turn(forum, text, () => post(forum, textBody(text)));
    const ms = await medianMs(async () => assert.equal(await ask(), `re: ${text}`), text.length > 1000 ? 5 : 50);
    await viewer?.close();
    return ms;
  }

  for (const [name, { post, list }] of Object.entries(interfaces)) {
    await compare(`post, ${name}`, "characters", [200, 100_000], (size) => timePost(post, textBody(prose(size))));
    await compare(`list 100, ${name}`, "messages", [100, 10_000], async (size) => {
      const forum = await forumOf(size);
      return medianMs(async () => assert.equal((await list(forum))[99].seq, size), 60);
    });
    await compare(`turn, ${name}`, "characters", [200, 100_000], (size) => timeTurn(name, prose(size)));
  }
  await compare("post, client", "parts", [1, 256], (length) =>
    timePost(interfaces.client.post, { parts: Array.from({ length }, () => ({ type: "text", text: prose() })) }),
  );
}
