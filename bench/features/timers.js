import assert from "node:assert/strict";
import { elapsedMs, inParallel, medianMs } from "../lib/measure.js";
import { eventually } from "../lib/scene.js";

export async function run({ start, compare }) {
  const scene = await start();
  const { agents } = scene.tenant;

  for (const [kind, when] of [
    ["once", { runAt: "2100-01-01T00:00:00Z" }],
    ["cron", { cron: "0 9 29 2 *", timeZone: "Europe/Paris" }],
  ]) {
    await compare(`set and cancel, ${kind}`, "other timers", [1, 90], async (size) => {
      const forum = await scene.openForum();
      const set = () => agents.schedule(forum.id, forum.agentId, "Later", when);
      await inParallel(size, set);
      return medianMs(async () => assert.ok((await agents.unschedule((await set()).id)).nextRunAt > new Date()), 20);
    });
  }

  await compare("all due at once, until answered", "timers", [10, 1000], async (size) => {
    const ids = (await inParallel(size, () => scene.openForum())).map(({ id }) => id);
    const timers = `yoke.monologues m, yoke.agent_schedule('bench', m.conversation_id, m.actor_id, 'Wake up', now())
      where m.conversation_id = any ($1)`;
    return elapsedMs(async () => {
      await scene.count(timers, ids);
      await eventually(async () => (await scene.count("yoke.schedules where next_run_at <= now()")) === 0);
      await scene.settled();
      const answers =
        "yoke.messages where conversation_id = any ($1) and body #>> '{parts,0,text}' like 're: %Wake up'";
      assert.equal(await scene.count(answers, ids), size);
    });
  });
}
