import assert from "node:assert/strict";
import { elapsedMs, inParallel, medianMs } from "../lib/measure.js";
import { prose } from "../lib/stack.js";

export async function run({ start, compare }) {
  const scene = await start();
  const { stream } = scene.yoke;

  async function timeDrain(forums, eventsEach) {
    await stream.subscribe("reader");
    await inParallel(forums, async () => scene.fill(await scene.openQuietForum(), eventsEach));
    let pulled = 0;
    const ms = await elapsedMs(async () => {
      for (let page; page?.length !== 0; pulled += page.length) page = await stream.pull("reader");
    });
    assert.equal(pulled, forums * eventsEach);
    await stream.unsubscribe("reader");
    return ms;
  }
  await compare("pull all, one forum", "events", [1000, 10_000], (size) => timeDrain(1, size));
  await compare("pull all, 10 events each", "forums", [100, 1000], (size) => timeDrain(size, 10));

  await compare("post", "subscriptions of other tenants", [1, 1000], async (size) => {
    await scene.count("generate_series(1, $1) n, yoke.stream_subscribe('s' || n, tenant_id => 't' || n)", size);
    const forum = await scene.openQuietForum();
    return medianMs(async (index) => assert.equal((await scene.postInSql(forum, prose())).seq, index + 1), 50);
  });
}
