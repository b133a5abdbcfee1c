import { setImmediate as tick } from "node:timers/promises";
import t from "tap";
import { FairQueue } from "../../dist/core/fair-queue.js";

/** A queue on a clock that the test moves. `add` queues work, and `finish` ends the oldest that is running. */
function scene(t, options) {
  let now = 0;
  t.capture(performance, "now", () => now);
  const queue = new FairQueue(options);
  const [started, running] = [[], []];
  const add = (key, signal) =>
    queue.run(key, () => new Promise((end) => started.push(key) && running.push(end)), signal);
  async function finish(afterMs) {
    now += afterMs;
    running.shift()();
    await tick();
  }
  return { queue, started, add, finish };
}

t.test("keys get equal time, not equal turns", async (t) => {
  const { started, add, finish } = scene(t, { slots: 1 });
  for (let count = 0; count < 30; count++) for (const key of ["slow", "quick"]) void add(key);
  for (let count = 0; count < 21; count++) await finish(started.at(-1) === "slow" ? 100 : 10);
  t.same([started.filter((key) => key === "slow").length, started.length], [2, 22]);
});

t.test("a newcomer goes ahead of a backlog, and finds a reserved slot at once", async (t) => {
  const { started, add, finish } = scene(t, { slots: 3, reserved: 1 });
  for (let count = 0; count < 10; count++) void add("busy");
  void add("second");
  void add("third");
  t.same(started, ["busy", "busy", "second"]);
  await finish(5);
  t.equal(started.at(-1), "third");
});

t.test("neither giving up nor failing keeps a slot", async (t) => {
  const { queue, started, add, finish } = scene(t, { slots: 1 });
  const patience = new AbortController();
  void add("first", patience.signal);
  const waiting = add("second", patience.signal);
  patience.abort(new Error("gave up"));
  await t.rejects(waiting, { message: "gave up" });
  await t.rejects(add("late", patience.signal), { message: "gave up" });
  await finish(1);
  await t.rejects(queue.run("failing", () => Promise.reject(new Error("failed"))));
  t.same([started, queue.isIdle], [["first"], true]);
});
