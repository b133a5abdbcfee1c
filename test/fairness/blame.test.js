// The test plays the worker, so that a hundred deaths take a moment. test/crashes has real ones.
import { randomUUID } from "node:crypto";
import t from "tap";
import { textOf } from "../../dist/index.js";
import { advanceClock } from "../support/clock.js";
import { createWorld, text } from "../support/world.js";

t.jobs = 2;
t.setTimeout(120_000);

/** One worker that is started again whenever it dies. A post of "poison" kills it; any other takes `ticks` to answer. */
async function createFleet(t, { ticks }) {
  const world = await createWorld(t);
  const { db } = world;
  const fleet = { db, deaths: 0, ticks: 0 };
  let workerId = randomUUID();
  let held = [];

  async function beat() {
    const described = { jobPool: "", hostname: "", pid: 0, concurrency: 1000, listening: false, tasks: [] };
    const turns = held.map(({ turnId, fence }) => ({ turnId, fence }));
    await db.query("select yoke_private.worker_heartbeat($1)", [{ id: workerId, turns, ...described }]);
  }

  async function commit(turns, kind, fields) {
    if (turns.length === 0) return;
    const holds = turns.map(({ turnId, fence }) => ({ turnId, fence }));
    const changes = [{ kind, items: holds.map((hold) => ({ ...hold, ...fields })) }];
    await db.query("select yoke_private.turns_commit($1, $2, '[]')", [JSON.stringify(holds), JSON.stringify(changes)]);
    held = held.filter((turn) => !turns.includes(turn));
  }

  fleet.post = async (said, count = 1) => {
    await db.query(
      `select yoke.conversation_post_message('acme', stint.conversation_id, null, $2)
       from generate_series(1, $1) n, yoke.conversation_create('acme', metadata => jsonb_build_object('n', n)) forum,
         yoke.conversation_add_participant('acme', forum.id, (select id from yoke.agent_create('acme', 'agent'))) stint`,
      [count, text(said)],
    );
    await db.query("select yoke_private.outbox_drain('ingestion', 1000, '{}', false, null)");
  };

  fleet.die = async () => {
    fleet.deaths++;
    await db.query("select yoke_private.worker_remove($1)", [workerId]);
    await advanceClock(db, "3 seconds");
    [workerId, held] = [randomUUID(), []];
    await beat();
  };

  fleet.tick = async () => {
    if (++fleet.ticks > 500) throw new Error("The turns never end");
    for (let isClaiming = true; isClaiming; ) {
      const { states } = await db.one("select states from yoke_private.turns_claim($1, '', 1000, '')", [workerId]);
      held.push(...states.map((state) => ({ ...state, dueAt: fleet.ticks + ticks - 1 })));
      const givenUp = held.filter(({ crashes, charges }) => (charges === undefined ? crashes >= 5 : charges >= 3));
      await commit(givenUp, "failure", { error: "given up" });
      isClaiming = states.length > 0;
    }
    if (held.some(({ latest }) => textOf(latest[0].body) === "poison")) return fleet.die();
    const finished = held.filter(({ dueAt }) => dueAt <= fleet.ticks);
    await commit(finished, "step", { number: 1, body: text("answer"), calls: [] });
  };

  /** Runs until every turn has ended, and counts them by what was said and how they ended. */
  fleet.finish = async () => {
    while (await db.one("select from yoke.turns where finished_at is null limit 1")) {
      await fleet.tick();
    }
    const rows = await db.query(
      `select concat_ws(' ', m.body #>> '{parts,0,text}', t.status) as outcome, count(*)::int
       from yoke.turns t join yoke.messages m on m.conversation_id = t.conversation_id and m.seq = 1 group by 1`,
    );
    return Object.fromEntries(rows.map(({ outcome, count }) => [outcome, count]));
  };

  await beat();
  return fleet;
}

for (const [how, ticksBetween] of [
  ["all at once", 0],
  ["one after another", 2],
]) {
  t.test(`twelve posts that each kill their worker, ${how}, fail none of ten slow turns beside them`, async (t) => {
    const fleet = await createFleet(t, { ticks: 5 });
    await fleet.post("slow", 10);
    for (let count = 0; count < 12; count++) {
      await fleet.post("poison");
      for (let tick = 0; tick < ticksBetween; tick++) await fleet.tick();
    }
    t.same(await fleet.finish(), { "poison failed": 12, "slow done": 10 });
    t.ok(fleet.deaths <= 12 * 5, `${fleet.deaths} deaths`);
  });
}

t.test("a turn that runs apart is not blamed for new turns that kill its worker", async (t) => {
  const fleet = await createFleet(t, { ticks: 20 });
  await fleet.post("slow");
  for (let count = 0; count < 6; count++) {
    // Each comes while the slow one is running again.
    while (!(await fleet.db.one("select from yoke.turns where status = 'running'"))) await fleet.tick();
    await fleet.post("poison");
    await fleet.tick();
  }
  t.same(await fleet.finish(), { "poison failed": 6, "slow done": 1 });
});

t.test("a culprit is found on a worker that is never without other turns", async (t) => {
  const fleet = await createFleet(t, { ticks: 1 });
  await fleet.post("poison", 2);
  for (let count = 0; count < 30; count++) {
    await fleet.post("quick");
    await fleet.tick();
  }
  t.equal((await fleet.db.query("select from yoke.turns where status = 'failed'")).length, 2);
  t.same(await fleet.finish(), { "poison failed": 2, "quick done": 30 });
});

t.test("300 turns that lose their worker once are all taken over at once", async (t) => {
  const fleet = await createFleet(t, { ticks: 2 });
  await fleet.post("slow", 300);
  await fleet.tick();
  await fleet.die();
  await fleet.tick();
  const suspects = "select status, deaths, charges, is_apart, count(*)::int from yoke.suspects group by 1, 2, 3, 4";
  t.same(await fleet.db.query(suspects), [{ status: "running", deaths: 1, charges: 0, is_apart: false, count: 300 }]);
});

t.test("one culprit among 300 turns costs the others a few rounds", async (t) => {
  const fleet = await createFleet(t, { ticks: 1 });
  await fleet.post("slow", 150);
  await fleet.post("poison");
  await fleet.post("slow", 149);
  t.same(await fleet.finish(), { "poison failed": 1, "slow done": 299 });
  t.ok(fleet.ticks <= 25 && fleet.deaths <= 8, `${fleet.ticks} rounds and ${fleet.deaths} deaths`);
});
