// One tenant's reply while another has 10,000 turns queued behind a one-second model.
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "../../test/support/until.js";
import { elapsedMs, inParallel, median, printTable } from "../lib/measure.js";
import { echoModel, prose, startStack } from "../lib/stack.js";

export const run = ({ withDatabase }) =>
  withDatabase(async (databaseUrl) => {
    const model = (request) => sleep(1000).then(() => echoModel(request));
    const stack = await startStack(databaseUrl, { model, concurrency: 100 });
    const crowd = await inParallel(12_000, () => stack.openForum("busy"));
    const lone = await stack.openForum("quiet");
    const queued = async () =>
      (await stack.pool.query("select count(*)::int from yoke.turns where status = 'queued'")).rows[0].count;
    await Promise.all(crowd.map((forum) => stack.postThroughClient(forum, prose())));
    await until(async () => (await queued()) >= 10_000);

    const times = [];
    for (let count = 0; count < 5; count++) times.push(await elapsedMs(() => stack.turn(lone, prose())));
    const row = { "still queued": await queued(), "reply, median ms": median(times), "slowest ms": Math.max(...times) };
    await stack.stop();
    printTable("Fairness: one worker with the default concurrency", [row]);
  });
