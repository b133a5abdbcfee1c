import assert from "node:assert/strict";
import { medianMs } from "../lib/measure.js";
import { bySize } from "../lib/scene.js";
import { prose, textBody } from "../lib/stack.js";

export async function run({ start, compare }) {
  const scene = await start();
  const api = await scene.serve();
  const forumOf = bySize(async (size) => {
    const forum = await scene.openQuietForum();
    await scene.fill(forum, 3, { body: textBody("The zeppelin is late.") });
    await scene.fill(forum, size, { body: textBody(`${prose()} Kind regards.`) });
    await scene.query("vacuum analyze yoke.messages");
    return forum;
  });

  const inSql = ({ actorId }, words) =>
    scene.query("select * from yoke.conversation_search('bench', $1, $2)", actorId, words);
  const inForum = ({ id, actorId }, words) =>
    scene.conversations.search(words, { viewerActorId: actorId, conversationId: id });
  const overHttp = async ({ actorId }, query) =>
    (await api.json(`/search?${new URLSearchParams({ query, viewerActorId: actorId })}`)).items;

  for (const [operation, search, words, matches] of [
    ["a rare word, SQL", inSql, "zeppelin", 3],
    ["a rare word in one forum, client", inForum, "zeppelin", 3],
    ["a rare word, HTTP", overHttp, "zeppelin", 3],
    ["a word in every message, SQL", inSql, "regards", 20],
    ["a phrase in every message, SQL", inSql, '"kind regards"', 20],
  ]) {
    await compare(operation, "messages", [1000, 20_000], async (size) => {
      const forum = await forumOf(size);
      return medianMs(async () => assert.equal((await search(forum, words)).length, matches), 10);
    });
  }
}
