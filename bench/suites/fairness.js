// One tenant's turns while another does its worst, on a worker and a server that each have a heap of 512 MB.
import { misbehaviours } from "../../test/fairness/misbehaviours.js";
import { startHostile } from "../lib/hostile.js";
import { startInstallation } from "../lib/installation.js";
import { printTable } from "../lib/measure.js";

const percentile = (times, share) => times.toSorted((a, b) => a - b)[Math.ceil(times.length * share) - 1];

/** The rows that have `only` in their names. */
function chooseRows({ seconds = 5, only = "" }) {
  const all = Object.keys(misbehaviours);
  const rows = [
    ...all.map((name) => ({ name, acts: [name], seconds: Number(seconds) })),
    { name: "all at once", acts: all, seconds: 4 * seconds },
  ].filter(({ name }) => name.includes(only));
  if (rows.length === 0) throw new Error(`No row has "${only}" in its name`);
  return [{ name: "nothing", acts: [], seconds: Number(seconds) }, ...rows];
}

export const run = ({ withDatabase, options }) =>
  withDatabase(async (databaseUrl) => {
    const rows = chooseRows(options);
    const installation = await startInstallation(databaseUrl);
    let hostile;
    try {
      hostile = await startHostile(databaseUrl, [...new Set(rows.flatMap(({ acts }) => acts))]);
      const results = await measure(installation, hostile, rows);
      printTable("Fairness: another tenant's turns, each with a SQL tool call, from post to reply over HTTP", results);
      if (results.some(({ verdict }) => verdict !== "ok")) process.exitCode = 1;
    } finally {
      hostile?.close();
      await installation.stop();
    }
  });

async function measure(installation, hostile, rows) {
  await installation.settled();
  await installation.timeTurns(2);
  const results = [];
  let limitMs;
  for (const { name, acts, seconds } of rows) {
    const [{ times, errors }] = await Promise.all([
      installation.timeTurns(seconds),
      hostile.start(acts, installation.serverUrl()),
    ]);
    const statuses = await hostile.stop();
    const [median, p95, slowest] = [0.5, 0.95, 1].map((share) => percentile(times, share));
    limitMs ??= Math.max(10 * median, 250);
    const faults = [
      ...installation.dead().map((command) => `yoke ${command} died`),
      ...new Set(errors),
      p95 > limitMs && `p95 over ${Math.round(limitMs)} ms`,
      slowest >= 2000 && "a turn took 2 s",
      acts.length > 0 && statuses.length === 0 && "no request was answered",
    ].filter(Boolean);
    const answers = statuses.map(([status, count]) => `${count} × ${status}`).join(", ");
    results.push({
      ...{ "the first tenant does": name, "its answers": answers, turns: times.length },
      ...{ "median ms": median, "p95 ms": p95, "slowest ms": slowest, verdict: faults.join("; ") || "ok" },
    });
    // A fault must not spill over into the next row.
    if (faults.length > 0) await installation.restart();
    await installation.dropBacklog("hostile");
    await installation.timeTurns(0.5);
  }
  return results;
}
