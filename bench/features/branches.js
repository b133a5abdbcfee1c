import assert from "node:assert/strict";
import { textOf } from "../../dist/index.js";
import { medianMs } from "../lib/measure.js";
import { bySize } from "../lib/scene.js";
import { textBody } from "../lib/stack.js";

export async function run({ start, compare }) {
  const scene = await start();
  const { conversations } = scene;

  async function timeList(forum, options, lastId) {
    const list = () => conversations.listMessages(forum.id, { viewerActorId: forum.actorId, ...options });
    return medianMs(async () => assert.equal((await list()).at(-1).id, lastId), 20);
  }

  const nested = bySize(async (depth) => {
    const forum = await scene.openQuietForum();
    const firstPageEnd = await scene.fill(forum, 100);
    let [lastId, branchId] = [firstPageEnd];
    for (let level = 0; level < depth; level++) {
      branchId = (await conversations.createBranch(forum.id, lastId)).id;
      lastId = await scene.fill(forum, 20, { branchId });
    }
    return { forum, branchId, firstPageEnd, lastId };
  });
  await compare("list the latest 100", "branches deep", [5, 300], async (depth) => {
    const { forum, branchId, lastId } = await nested(depth);
    return timeList(forum, { branchId }, lastId);
  });
  await compare("list the first 100", "branches deep", [5, 300], async (depth) => {
    const { forum, branchId, firstPageEnd } = await nested(depth);
    return timeList(forum, { branchId, afterSeq: 0 }, firstPageEnd);
  });

  await compare("list the main timeline", "messages on a branch", [100, 10_000], async (size) => {
    const forum = await scene.openQuietForum();
    const lastId = await scene.fill(forum, 100);
    await scene.fill(forum, size, { branchId: (await conversations.createBranch(forum.id, lastId)).id });
    return timeList(forum, {}, lastId);
  });

  await compare("list a branch", "messages beside it", [100, 10_000], async (size) => {
    const forum = await scene.openQuietForum();
    const { id: branchId } = await conversations.createBranch(forum.id, await scene.fill(forum, 100));
    await scene.fill(forum, size);
    return timeList(forum, { branchId }, await scene.fill(forum, 1, { branchId }));
  });

  await compare("fork, post and be answered", "earlier messages", [10, 5000], async (size) => {
    const forum = await scene.openQuietForum();
    const lastId = await scene.fill(forum, size);
    await scene.addAgent(forum);
    return medianMs(async () => {
      const { id: branchId } = await conversations.createBranch(forum.id, lastId);
      const { seq } = await conversations.postMessage(forum.id, textBody("hello"), {
        authorParticipantId: forum.participantId,
        branchId,
      });
      const replies = conversations.watch(forum.id, { viewerActorId: forum.actorId, branchId, afterSeq: seq });
      assert.equal(textOf((await replies.next()).value.body), "re: hello");
      await replies.return();
    }, 3);
  });
}
