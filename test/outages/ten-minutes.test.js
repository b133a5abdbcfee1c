import t from "tap";
import { readClock } from "../support/clock.js";
import { peak } from "./crowd.js";
import { createScene, fickleModel, httpError } from "./scene.js";

t.setTimeout(180_000);

t.test("a provider that is down for ten minutes, with a post for every second, loses no answer", async (t) => {
  const { world, db, crowd, calm, pass, hurry, unanswered } = await createScene(t);
  let isDown = true;
  const flaky = fickleModel(() => {
    if (isDown) throw httpError(503);
  });
  // Two slots each, which waiting turns would fill at once. Both models have the name "function".
  const config = { agents: { agent: { model: flaky }, other: { model: fickleModel() } } };
  await Promise.all([world.worker(config, { concurrency: 2 }), world.worker(config, { concurrency: 2 })]);

  await crowd.ask(5);
  await calm();
  await pass("5 seconds");
  for (let asked = 5; asked < 600; asked += 35) {
    await crowd.ask(35);
    await crowd.ask(1, { agent: "other", text: "elsewhere" });
    await pass("35 seconds");
  }
  const waiting = await unanswered();
  t.equal(waiting.length, 600, "the other model's turns are answered meanwhile");
  t.same(new Set(waiting.flatMap(({ replies }) => replies)), new Set(), "no failure notice");
  t.ok(flaky.calls.length < 60, `${flaky.calls.length} calls reached the provider`);

  isDown = false;
  const backAt = await readClock(db);
  await hurry();
  t.same(await unanswered(), []);
  const times = (await crowd.exchanges()).map(({ answeredAt }) => answeredAt - backAt).filter((ms) => ms > 0);
  t.ok(Math.max(...times) < 30_000, `the last answer came after ${Math.max(...times)} ms`);
  t.ok(peak(times) < 300, `at most ${peak(times)} in one second`);
  t.match(
    await db.one(`select count(*)::integer as events, count(distinct payload)::integer as turns
      from yoke.stream where type = 'agent.turn.delayed'`),
    { events: 600, turns: 600 },
  );
});
