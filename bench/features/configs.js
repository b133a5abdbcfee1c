import assert from "node:assert/strict";
import { inParallel, medianMs } from "../lib/measure.js";
import { echoModel as model } from "../lib/stack.js";

export async function run({ start, compare }) {
  const defaults = { model, maxTokensPerDay: 1e12, locked: ["model", "maxTokensPerDay"] };
  const scene = await start({ config: { defaults } });
  const { agents } = scene.tenant;

  await compare("agent_create", "tools listed", [10, 1000], (size) => {
    const tools = Array(size).fill("stay_silent");
    return medianMs((index) => agents.create("checked", { tools, maxSteps: index + 1 }), 20);
  });

  await compare("one turn, under a shared cap", "agents that share it", [5, 100], async (size) => {
    const forums = await inParallel(size, async (index) =>
      scene.addAgent(await scene.openQuietForum(), `made${index}`),
    );
    for (const forum of forums) await scene.turn(forum, "hello");
    return medianMs(async (index) => assert.equal(await scene.turn(forums[index % size], "again"), "re: again"), 20);
  });
}
