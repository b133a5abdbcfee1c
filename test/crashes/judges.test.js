// The test plays the workers. Each may give up another for its silence.
import { randomUUID } from "node:crypto";
import t from "tap";
import { advanceClock } from "../support/clock.js";
import { createWorld } from "../support/world.js";

async function createFleet(t) {
  const world = await createWorld(t);
  const db = await world.db.connect();
  const described = { jobPool: "", hostname: "", pid: 0, concurrency: 1, listening: false, tasks: [], turns: [] };
  const beat = (id, afterGap) => db.query("select yoke_private.worker_heartbeat($1)", [{ id, afterGap, ...described }]);
  const isTrusted = async (id) => (await db.query("select from yoke_private.workers where id = $1", [id])).rowCount > 0;
  const [frozen, returning, steady] = [randomUUID(), randomUUID(), randomUUID()];
  await advanceClock(world.db, "1 minute");
  for (const id of [frozen, returning, steady]) await beat(id, false);

  /** Lets so many seconds pass, in which these workers beat. */
  async function pass(seconds, ...ids) {
    for (let second = 0; second < seconds; second++) {
      await advanceClock(world.db, "1 second");
      for (const id of ids) await beat(id, false);
    }
  }
  return { beat, isTrusted, pass, frozen, returning, steady, db, world };
}

t.test("a worker that was away counts another's silence from its start, if a third was heard meanwhile", async (t) => {
  const { beat, isTrusted, pass, frozen, returning, steady, db } = await createFleet(t);
  await pass(6, steady);
  await db.query("begin");
  await beat(steady, false);
  await beat(returning, true);
  await db.query("commit");
  await pass(5, returning);
  t.equal(await isTrusted(frozen), false);
});

t.test("silence does not count while nobody was heard", async (t) => {
  const { beat, isTrusted, pass, frozen, returning, steady } = await createFleet(t);
  await pass(12);
  await beat(steady, true);
  await beat(returning, true);
  await pass(1, returning, steady);
  t.equal(await isTrusted(frozen), true);
});

t.test("a worker that still believes it holds a dead worker's turn frees it all the same", async (t) => {
  const { world, db, frozen: dead, returning } = await createFleet(t);
  await (await world.forum()).say("hello");
  await db.query("select yoke_private.outbox_drain('ingestion', 10, '{}', false, null)");
  const { states } = await world.db.one("select states from yoke_private.turns_claim($1, '', 1, '')", [dead]);
  await db.query("select yoke_private.worker_remove($1)", [dead]);
  await advanceClock(world.db, "3 seconds");
  await db.query("select yoke_private.turns_recover($1, $2)", [returning, [states[0].turnId]]);
  t.same(await world.db.query("select status from yoke.turns"), [{ status: "queued" }]);
});
