// The test plays the workers, whose turns go on until it ends them.
import { randomUUID } from "node:crypto";
import t from "tap";
import { advanceClock } from "../support/clock.js";
import { createWorld, text } from "../support/world.js";

t.setTimeout(120_000);

async function createFleet(t) {
  const { db } = await createWorld(t);

  async function startWorker() {
    const id = randomUUID();
    const described = { id, jobPool: "", hostname: "", pid: 0, concurrency: 100, listening: false, tasks: [] };
    await db.query("select yoke_private.worker_heartbeat($1)", [{ ...described, turns: [] }]);
    // In place of the heartbeats that would follow.
    await db.query("update yoke_private.workers set seen_at = seen_at + interval '1 hour' where id = $1", [id]);
    return {
      id,
      /** Gives the tenants of the turns that it gets. */
      async claim() {
        const { states } = await db.one("select states from yoke_private.turns_claim($1, '', 100, '')", [id]);
        return states.map(({ tenantId }) => tenantId);
      },
      async die() {
        await db.query("select yoke_private.worker_remove($1)", [id]);
        await db.query(
          "update yoke_private.live_turns set claimed_at = claimed_at - interval '3 s' where worker_id = $1",
          [id],
        );
        await db.query("select yoke_private.turns_recover(gen_random_uuid(), '{}')");
      },
    };
  }

  /** Queues turns that have met so many deaths, and after several must run apart. */
  async function addSuspects(tenantId, count, deaths) {
    await db.query(
      `select yoke.conversation_post_message($1, stint.conversation_id, null, $3)
       from generate_series(1, $2) n, yoke.conversation_create($1, metadata => jsonb_build_object('n', n)) forum,
         yoke.conversation_add_participant($1, forum.id, (select id from yoke.agent_create($1, 'agent'))) stint`,
      [tenantId, count, text("hello")],
    );
    await db.query("select yoke_private.outbox_drain('ingestion', 1000, '{}', false, null)");
    await db.query("update yoke_private.live_turns set crashes = $1 where crashes = 0", [deaths]);
  }

  return { db, startWorker, addSuspects };
}

t.test("a tenant's suspects do not queue behind another tenant's many", async (t) => {
  const { startWorker, addSuspects } = await createFleet(t);
  await addSuspects("noisy", 20, 2);
  await addSuspects("quiet", 1, 2);
  t.same(await (await startWorker()).claim(), ["quiet"]);
});

t.test("one tenant's suspects run apart on at most half of the workers", async (t) => {
  const { startWorker, addSuspects } = await createFleet(t);
  await addSuspects("noisy", 20, 2);
  const workers = await Promise.all([1, 2, 3, 4].map(startWorker));
  const claims = [];
  for (const worker of workers) claims.push(await worker.claim());
  t.same(claims, [["noisy"], ["noisy"], [], []]);
  await addSuspects("quiet", 1, 2);
  t.same(await workers[3].claim(), ["quiet"]);
});

t.test("a turn that runs apart delays no other tenant's takeover, and is not charged beside it", async (t) => {
  const { db, startWorker, addSuspects } = await createFleet(t);
  await addSuspects("noisy", 1, 2);
  const worker = await startWorker();
  await worker.claim();
  await addSuspects("noisy", 1, 1);
  await addSuspects("quiet", 1, 1);
  t.same(await worker.claim(), ["quiet"]);
  await worker.die();
  t.same(await db.query("select tenant_id, deaths, charges from yoke.suspects order by deaths"), [
    { tenant_id: "noisy", deaths: 1, charges: 0 },
    { tenant_id: "quiet", deaths: 2, charges: 0 },
    { tenant_id: "noisy", deaths: 3, charges: 0 },
  ]);
});

t.test(
  "a turn starts apart beside another tenant's takeover, but waits for a while once it has died there",
  async (t) => {
    const { db, startWorker, addSuspects } = await createFleet(t);
    const worker = await startWorker();
    await addSuspects("noisy", 1, 1);
    await worker.claim();
    await addSuspects("quiet", 1, 2);
    t.same(await worker.claim(), ["quiet"]);
    await worker.die();
    const successor = await startWorker();
    await addSuspects("third", 1, 1);
    await db.query("select yoke.turn_cancel(tenant_id, turn_id) from yoke.suspects where tenant_id = $1", ["noisy"]);
    t.same(await successor.claim(), ["third"]);
    t.same(await successor.claim(), []);
    await advanceClock(db, "16 seconds");
    t.same(await successor.claim(), ["quiet"]);
  },
);

t.test("a group starts beside another tenant's takeovers, running or queued", async (t) => {
  const { db, startWorker, addSuspects } = await createFleet(t);
  const worker = await startWorker();
  await addSuspects("noisy", 250, 1);
  await worker.claim();
  await addSuspects("quiet", 3, 2);
  await db.query("update yoke_private.live_turns set company = 2 where tenant_id = 'quiet'");
  t.same(
    (await worker.claim()).filter((tenantId) => tenantId === "quiet"),
    ["quiet", "quiet"],
  );
});

t.test("a turn whose charge is in doubt does not wait for ever, and gets no second one meanwhile", async (t) => {
  const { db, startWorker, addSuspects } = await createFleet(t);
  const charges = async () => (await db.one("select charges from yoke.suspects where tenant_id = 'quiet'")).charges;
  await addSuspects("quiet", 1, 2);
  const first = await startWorker();
  await addSuspects("noisy", 1, 0);
  t.same(await first.claim(), ["quiet", "noisy"]);
  await first.die();
  t.equal(await charges(), 1);
  t.same(await (await startWorker()).claim(), ["noisy"]);

  const next = await startWorker();
  t.same(await next.claim(), []);
  await advanceClock(db, "16 seconds");
  t.same(await next.claim(), ["quiet"]);
  await next.die();
  t.equal(await charges(), 1);
});

t.test("a worker that has gone silent is not among those of which a tenant's suspects get half", async (t) => {
  const { db, startWorker, addSuspects } = await createFleet(t);
  await addSuspects("noisy", 20, 2);
  const [first, second, , silent] = await Promise.all([1, 2, 3, 4].map(startWorker));
  await db.query("update yoke_private.workers set seen_at = now() - interval '2 s' where id = $1", [silent.id]);
  t.same([await first.claim(), await second.claim()], [["noisy"], []]);
});

t.test("a turn that waits for its own tenant's takeover keeps no other tenant's waiting", async (t) => {
  const { startWorker, addSuspects } = await createFleet(t);
  const worker = await startWorker();
  await addSuspects("noisy", 1, 1);
  await worker.claim();
  await addSuspects("noisy", 1, 2);
  await addSuspects("quiet", 2, 2);
  t.same(await worker.claim(), ["quiet"]);
});

t.test("a small group that has waited long goes before its tenant's newer, larger ones", async (t) => {
  const { db, startWorker, addSuspects } = await createFleet(t);
  await addSuspects("acme", 1, 2);
  await advanceClock(db, "1 minute");
  await addSuspects("acme", 5, 3);
  await db.query("update yoke_private.live_turns set company = 10 where crashes = 3");
  await (await startWorker()).claim();
  t.same(await db.query("select deaths from yoke.suspects where status = 'running'"), [{ deaths: 2 }]);
});
