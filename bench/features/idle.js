import { mock } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { inParallel } from "../lib/measure.js";
import { bySize } from "../lib/scene.js";

const seconds = 4;

export async function run({ start, compare }) {
  const scene = await start();
  const rateWith = bySize(async (size) => {
    await inParallel(size, async () => {
      const { id, agentId } = await scene.openForum();
      await scene.tenant.agents.schedule(id, agentId, "Later", { runAt: "2100-01-01T00:00:00Z" });
    });
    // Tasks linger for a second after their last work.
    await sleep(1500);
    const { mock: queries } = mock.method(pg.Client.prototype, "query");
    await sleep(seconds * 1000);
    const rate = queries.callCount() / seconds;
    queries.restore();
    return rate;
  });
  await compare("a worker's queries a second", "forums with timers", [1, 500], rateWith);
}
