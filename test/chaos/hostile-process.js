// Goes through every misbehaviour in a seeded order, two at a time, again and again until it is told to stop.
import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { openApiTenant } from "../fairness/api-tenant.js";
import { misbehaviours } from "../fairness/misbehaviours.js";
import { seeded } from "./random.js";

const { databaseUrl, serverUrl, seed, scale, seconds } = JSON.parse(process.argv[2]);
const pool = new pg.Pool({ connectionString: databaseUrl });
const query = async (text, values) => (await pool.query(text, values)).rows;
const tenant = await openApiTenant({ tenantId: "hostile", query, serverUrl: () => serverUrl });
const acts = [];
for (const [name, prepare] of Object.entries(misbehaviours)) {
  // Each agent of a crowd hears every other's reply, and the run has to make all of those copies before it ends.
  acts.push(await prepare(tenant, name.includes("10,000 agents") ? scale / 10 : scale));
}
await pool.end();

let isStopped = false;
const running = new Set();
process.on("disconnect", () => process.exit());
process.on("message", () => {
  isStopped = true;
  for (const over of running) over.abort();
});
process.send("ready");

const random = seeded(seed, "hostile");
const queue = [];
async function misbehave() {
  while (!isStopped) {
    if (queue.length === 0) queue.push(...random.shuffle(acts));
    const over = new AbortController();
    setMaxListeners(0, over.signal);
    running.add(over);
    void sleep(seconds * 1000).then(() => over.abort());
    await queue.pop()(over.signal);
    running.delete(over);
  }
}
await Promise.all([misbehave(), misbehave()]);
process.send([...tenant.statuses].map(([status, count]) => ({ status, count })));
