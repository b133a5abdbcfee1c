import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import t from "tap";
import { GiveWay } from "../../dist/core/give-way.js";
import { latch } from "../support/world.js";

function serving(...tenantIds) {
  const giveWay = new GiveWay();
  for (const tenantId of tenantIds) giveWay.serve(tenantId);
  return giveWay;
}

/** Which of these pieces of work, each a lane and a key, start at once. */
async function starting(giveWay, pieces) {
  const [started, over] = [[], latch()];
  const all = pieces.map(([lane, key]) => giveWay.lane(lane).run(key, () => started.push(lane + key) && over));
  await setImmediate();
  const atOnce = [...started];
  over.resolve();
  await Promise.all(all);
  return atOnce;
}

const pieces = ["a1", "a1", "a2", "a3", "b1"];

t.test("a lone tenant's heavy work neither queues nor rests", async (t) => {
  t.same(await starting(serving("hog", "hog"), pieces), pieces);
  t.equal(serving("hog", "hog").restMs(500), 0);
});

t.test("beside another tenant, a lane runs one piece for each of two keys", async (t) => {
  const keepAlive = setInterval(() => {}, 1000);
  t.teardown(() => clearInterval(keepAlive));
  t.same(await starting(serving("other", "hog", "hog"), pieces), ["a1", "a2", "b1"]);
});

t.test("the next piece waits out a rest, also after a failure", async (t) => {
  const keepAlive = setInterval(() => {}, 1000);
  t.teardown(() => clearInterval(keepAlive));
  const lane = serving("other", "hog").lane("a");
  let endedAt;
  const failing = lane.run("", async () => {
    await sleep(60);
    endedAt = performance.now();
    throw new Error("refused");
  });
  const next = lane.run("", async () => performance.now());
  await t.rejects(failing, /refused/);
  t.ok((await next) - endedAt >= 90);
});
