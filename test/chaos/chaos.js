import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { createPool } from "../../dist/db/connections/pool.js";
import { retryTransient } from "../../dist/db/faults.js";
import { createClient, migrate } from "../../dist/index.js";
import { startCluster } from "../support/cluster.js";
import { audit, tally } from "./audit.js";
import { backOffice } from "./back-office.js";
import { Faults, planFaults } from "./faults.js";
import { startFleet } from "./fleet.js";
import { startOutside } from "./outside.js";
import { People } from "./people.js";
import { seeded } from "./random.js";

/** `seconds` paces the posts. A run takes longer when the machine, or the faults, cannot keep up. */
export const sizes = {
  short: { turns: 200, forums: 20, seconds: 10, kills: 3, freezes: 1, restarts: 1, cuts: 1 },
  medium: { turns: 3000, forums: 100, seconds: 60, kills: 18, freezes: 4, restarts: 2, cuts: 6 },
  full: { turns: 20_000, forums: 120, seconds: 330, kills: 100, freezes: 20, restarts: 10, cuts: 21 },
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

async function drain(query) {
  const left =
    "select (select count(*) from yoke_private.live_turns) + coalesce(sum(pending), 0) as count from yoke.backlog";
  for (let least = Infinity, movedAt = Date.now(); least > 0 && Date.now() - movedAt < patienceMs; await sleep(100)) {
    const count = Number((await query(left))[0].count);
    if (count < least) [least, movedAt] = [count, Date.now()];
  }
}

/** Runs the whole thing on a cluster of its own, which lasts until the teardown of `scope`. */
export async function runChaos(scope, { seed, size, fencing = true, onProgress }) {
  const cluster = await startCluster(scope, { settings: { max_connections: 200 } });
  const databaseUrl = cluster.url;
  await migrate({ databaseUrl });
  const pool = createPool({ connectionString: databaseUrl });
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
  if (!fencing) await removeFencing(query);

  const evidence = { posts: [], effects: [], logs: [], exits: [] };
  const outside = await startOutside(scope, seeded(seed, "outside"));
  const env = { BRIDGES: JSON.stringify(outside.bridges) };
  const slots = await startFleet(scope, { databaseUrl, workers: 3, env, evidence });
  const people = new People({ yoke, pool, query, retry, seed, evidence, outside });
  for (let number = 0; number < size.forums; number++) await people.openForum(number);
  const random = seeded(seed, "faults");
  const faults = new Faults({ slots, cluster, query, random });

  const startedAt = Date.now();
  let isOpen = true;
  const office = backOffice.map(async (job) => {
    const jobRandom = seeded(seed, job.name);
    for (; isOpen; await sleep(100)) await job({ query, random: jobRandom });
  });
  const work = storm({ people, faults, plan: planFaults(size, random), size, onProgress })
    .then(() => drain(query))
    .finally(() => {
      isOpen = false;
    });
  await Promise.all([work, ...office]);
  const seconds = (Date.now() - startedAt) / 1000;
  await Promise.all(slots.map((slot) => slot.kill()));

  for (const [table, rows] of Object.entries({ ...evidence, ...(await outside.evidence()) })) {
    await query(`insert into chaos.${table} select * from json_populate_recordset(null::chaos.${table}, $1)`, [
      JSON.stringify(rows),
    ]);
  }
  await query("analyze");
  return { pool, seed, seconds, faults: faults.done, ...(await tally(query)), findings: await audit(query) };
}
