// One tenant's turns while another does its worst, on a worker and a server that each have a heap of 512 MB.
import { setMaxListeners } from "node:events";
import { openApiTenant } from "../../test/fairness/api-tenant.js";
import { misbehaviours } from "../../test/fairness/misbehaviours.js";
import { startInstallation } from "../lib/installation.js";
import { printTable } from "../lib/measure.js";

const percentile = (times, share) => times.toSorted((a, b) => a - b)[Math.ceil(times.length * share) - 1];

export const run = ({ withDatabase, options }) =>
  withDatabase(async (databaseUrl) => {
    const installation = await startInstallation(databaseUrl);
    try {
      const rows = await measure(installation, Number(options.seconds ?? 5), options.only);
      printTable("Fairness: another tenant's turns, each with a SQL tool call, from post to reply over HTTP", rows);
      if (rows.some(({ verdict }) => verdict !== "ok")) process.exitCode = 1;
    } finally {
      await installation.stop();
    }
  });

async function measure(installation, seconds, only = "") {
  const { query, serverUrl } = installation;
  const hostile = await openApiTenant({ tenantId: "hostile", query, serverUrl });
  const isAllChosen = "all at once".includes(only);
  const acts = [];
  for (const [name, prepare] of Object.entries(misbehaviours)) {
    if (isAllChosen || name.includes(only)) acts.push([name, await prepare(hostile)]);
  }
  if (acts.length === 0) throw new Error(`No row has "${only}" in its name`);
  await installation.settled();
  await installation.timeTurns(2);
  const rows = [];
  let limitMs;

  async function row(name, rowSeconds, act) {
    const over = new AbortController();
    setMaxListeners(0, over.signal);
    hostile.statuses.clear();
    const [{ times, errors }] = await Promise.all([
      installation.timeTurns(rowSeconds).finally(() => over.abort()),
      act(over.signal),
    ]);
    const [median, p95, slowest] = [0.5, 0.95, 1].map((share) => percentile(times, share));
    limitMs ??= Math.max(10 * median, 250);
    const faults = [
      ...installation.dead().map((command) => `yoke ${command} died`),
      ...new Set(errors),
      p95 > limitMs && `p95 over ${Math.round(limitMs)} ms`,
      slowest >= 2000 && "a turn took 2 s",
      name !== "nothing" && hostile.statuses.size === 0 && "no request was answered",
    ].filter(Boolean);
    const answers = [...hostile.statuses].map(([status, count]) => `${count} × ${status}`).join(", ");
    rows.push({
      ...{ "the first tenant does": name, "its answers": answers, turns: times.length },
      ...{ "median ms": median, "p95 ms": p95, "slowest ms": slowest, verdict: faults.join("; ") || "ok" },
    });
    // A fault must not spill over into the next row.
    if (faults.length > 0) await installation.restart();
    await installation.dropBacklog("hostile");
    await installation.timeTurns(0.5);
  }

  await row("nothing", seconds, async () => {});
  for (const [name, act] of acts) if (name.includes(only)) await row(name, seconds, act);
  if (isAllChosen) await row("all at once", 4 * seconds, (signal) => Promise.all(acts.map(([, act]) => act(signal))));
  return rows;
}
