import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { createPool } from "../../dist/db/connections/pool.js";
import { retryTransient } from "../../dist/db/faults.js";
import { createClient, migrate } from "../../dist/index.js";
import { toolsSql } from "../fairness/agents.js";
import { audit, tally } from "./audit.js";
import { backOffice } from "./back-office.js";
import { Database } from "./database.js";
import { Faults, planFaults } from "./faults.js";
import { startFleet, startServer } from "./fleet.js";
import { startHostile } from "./hostile.js";
import { startOutside } from "./outside.js";
import { People } from "./people.js";
import { openProvider } from "./provider.js";
import { seeded } from "./random.js";

/**
 * `seconds` paces the posts. A run takes longer when the machine, or the faults, cannot keep up. `hostile` has the
 * scale of that tenant's misbehaviours, and how long each lasts.
 */
export const sizes = {
  short: {
    turns: 200,
    forums: 20,
    seconds: 10,
    faults: { kill: 3, freeze: 1, reset: 1, restart: 1, outage: 1, failover: 1 },
  },
  medium: {
    ...{ turns: 3000, forums: 100, seconds: 60, hostile: { scale: 0.1, seconds: 10 } },
    faults: {
      ...{ kill: 18, freeze: 3, pause: 1, reset: 4, silence: 2, deafness: 1, stall: 1 },
      ...{ restart: 2, outage: 2, disk: 1, failover: 1 },
    },
  },
  full: {
    ...{ turns: 20_000, forums: 300, seconds: 330, hostile: { scale: 0.25, seconds: 30 } },
    faults: {
      ...{ kill: 100, freeze: 15, pause: 5, reset: 14, silence: 7, deafness: 4, stall: 3 },
      ...{ restart: 10, outage: 6, disk: 3, failover: 2 },
    },
  },
};

/** After this long without progress, whatever is left counts as stuck. */
const patienceMs = 60_000;

/** With a fence that never rises, a worker that has lost a turn cannot be told from the one that has it. */
async function removeFencing(query) {
  for (const name of ["yoke_private.turns_claim", "yoke_private.turn_release"]) {
    const [{ source }] = await query("select pg_get_functiondef($1::regproc) as source", [name]);
    if (!source.includes("t.fence + 1")) throw new Error(`${name} no longer raises the fence where expected`);
    await query(source.replaceAll("t.fence + 1", "t.fence"));
  }
}

/** Spreads the faults over the posts. Neither gets far ahead of the other, and posts go on until the last fault is over. */
async function storm({ people, faults, plan, size, onProgress }) {
  const turnsPerFault = size.turns / (plan.length + 1);
  let begun = 0;
  let isOver = false;

  async function hurt() {
    const endings = [];
    for (const kind of plan) {
      while (people.turnsStarted < (begun + 1) * turnsPerFault) await sleep(20);
      const { ended } = await faults.begin(kind);
      endings.push(ended);
      // Handled below. Until then a rejection must not end the process.
      ended?.catch(() => {});
      begun++;
      onProgress?.({ turns: people.turnsStarted, faults: begun, of: plan.length });
    }
    await Promise.all(endings);
  }

  async function speak() {
    const startedAt = Date.now();
    let movedAt = startedAt;
    let allowance = 0;
    for (let last = startedAt; !isOver || people.turnsStarted < size.turns; await sleep(50)) {
      const now = Date.now();
      const isAhead = people.turnsStarted > (begun + 4) * turnsPerFault;
      allowance = Math.min(
        allowance + ((now - last) * size.turns) / size.seconds / (isAhead ? 3000 : 1000),
        size.forums,
      );
      last = now;
      const before = people.turnsStarted;
      await people.speak(Math.floor(allowance));
      allowance -= people.turnsStarted - before;
      if (people.turnsStarted > before) movedAt = now;
      else if (now - movedAt > patienceMs) return;
    }
  }

  const hurting = hurt().finally(() => {
    isOver = true;
  });
  // When every forum is stuck the remaining faults never come, and the audit says why.
  const speaking = speak();
  await Promise.race([speaking, hurting.then(() => speaking)]);
}

/** Waits until the `count` that `step` gives is 0. It may rise first, since a reply in a crowd becomes many copies. */
async function drain(step) {
  const deadline = Date.now() + 5 * patienceMs;
  for (let last, movedAt = Date.now(); last !== 0 && Date.now() < Math.min(movedAt + patienceMs, deadline); ) {
    await sleep(200);
    const count = Number((await step())[0].count);
    if (count < last) movedAt = Date.now();
    last = count;
  }
}

/** The others' turns end first, with the hostile tenant's backlog still there. */
async function finishWork(query) {
  await drain(() => query("select count(*) from yoke_private.live_turns where tenant_id <> 'hostile'"));
  await drain(async () => {
    // Its slow turns that have met several deaths would go on for an hour, a few at a time.
    await query(`select yoke.turn_cancel(tenant_id, turn_id) from yoke.suspects
      where tenant_id = 'hostile' and deaths > 1 and status = 'queued' limit 20`).catch((error) => {
      if (error.code !== "YK409") throw error;
    });
    return query(
      "select (select count(*) from yoke_private.live_turns) + coalesce(sum(pending), 0) as count from yoke.backlog",
    );
  });
}

/** Runs the whole thing on a cluster of its own, which lasts until the teardown of `scope`. */
export async function runChaos(scope, { seed, size, fencing = true, onProgress }) {
  const evidence = {
    ...{ posts: [], effects: [], logs: [], exits: [], statuses: [], waits: [] },
    ...{ lost_events: [], lost_calls: [], lost_starts: [], lost_sends: [] },
  };
  const database = new Database(scope, { hasOwnDisk: size.faults.disk > 0, evidence });
  await database.start();
  await migrate({ databaseUrl: database.url });
  // Compiling the query that times a takeover can take two seconds.
  const pool = createPool({ connectionString: (await database.openNetwork()).url, options: "-c jit=off" });
  const yoke = createClient({ pool });
  const over = new AbortController();
  scope.teardown(async () => {
    over.abort();
    await yoke.close();
    await pool.end();
  });
  const retry = (attempt) => retryTransient(attempt, over.signal);
  const query = async (sql, values) => (await retry(() => pool.query(sql, values))).rows;
  await query(await readFile(new URL("schema.sql", import.meta.url), "utf8"));
  await query(toolsSql);
  if (!fencing) await removeFencing(query);

  const outside = await startOutside(scope, seeded(seed, "outside"));
  const provider = openProvider(scope);
  const env = { OUTSIDE: JSON.stringify(outside.options), ...provider.env };
  const slots = await startFleet(scope, { database, query, workers: 3, env, evidence });
  const people = new People({ yoke, pool, query, retry, seed, evidence, outside });
  for (let number = 0; number < size.forums; number++) await people.openForum(number);
  const random = seeded(seed, "faults");
  const faults = new Faults({ slots, database, provider, query, random, evidence });
  const server = size.hostile && (await startServer(scope, { database, env, evidence }));
  const hostile =
    server && (await startHostile(scope, { databaseUrl: database.url, serverUrl: server.url, seed, ...size.hostile }));

  const startedAt = Date.now();
  let isOpen = true;
  const office = backOffice.map(async (job) => {
    const jobRandom = seeded(seed, job.name);
    for (; isOpen; await sleep(100)) await job({ query, random: jobRandom, evidence });
  });
  const work = storm({ people, faults, plan: planFaults(size.faults, random), size, onProgress })
    .then(async () => {
      evidence.statuses = (await hostile?.stop()) ?? [];
      await finishWork(query);
      await server?.examine();
      await Promise.all(slots.map((slot) => slot.awaitReturn(query, "run")));
    })
    .finally(() => {
      isOpen = false;
    });
  await Promise.all([work, ...office]);
  const seconds = (Date.now() - startedAt) / 1000;
  await Promise.all(slots.map((slot) => slot.kill()));

  for (const [table, rows] of [evidence, { faults: faults.done }, await outside.evidence()].flatMap(Object.entries)) {
    await query(`insert into chaos.${table} select * from json_populate_recordset(null::chaos.${table}, $1)`, [
      JSON.stringify(rows),
    ]);
  }
  await query("analyze");
  return {
    pool,
    seed,
    seconds,
    faults: faults.done,
    statuses: evidence.statuses,
    ...(await tally(query)),
    findings: await audit(query),
  };
}
