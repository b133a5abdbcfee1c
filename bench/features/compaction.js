import assert from "node:assert/strict";
import { elapsedMs, medianMs } from "../lib/measure.js";
import { echoModel, prose, textBody } from "../lib/stack.js";

const model = (request) => (request.purpose === "summary" ? textBody(prose(500)) : echoModel(request));

export async function run({ start, compare }) {
  const agents = { agent: { model, contextTokens: 2_000_000 }, forgetful: { model, contextTokens: 4000 } };
  const scene = await start({ config: { agents } });
  const compactions = (forum) =>
    scene.count("yoke.monologues where conversation_id = $1 and state = 'compacted'", forum.id);
  const ask = async (forum, text = prose()) => assert.equal(await scene.turn(forum, text), `re: ${text}`);

  async function forumWithHistory(size) {
    const forum = await scene.openForum();
    await scene.fill(forum, size, { type: "system" });
    await scene.settled();
    await ask(forum);
    return forum;
  }

  await compare("agent_compact", "messages", [500, 5000], async (size) => {
    const forum = await forumWithHistory(size);
    await ask(forum);
    const ms = await elapsedMs(() => scene.tenant.agents.compact(forum.id, forum.agentId).then(scene.settled));
    assert.equal(await compactions(forum), 1);
    return ms;
  });

  await compare("a turn, never compacted", "earlier messages", [10, 5000], async (size) => {
    const forum = await forumWithHistory(size);
    return medianMs(() => ask(forum), 20);
  });

  await compare("a turn, compacting as it goes", "earlier turns", [30, 400], async (size) => {
    const forum = await scene.addAgent(await scene.openQuietForum(), "forgetful");
    for (let turn = 0; turn < size; turn++) await ask(forum);
    assert.ok((await compactions(forum)) >= size / 60);
    return medianMs(() => ask(forum), 20);
  });
}
