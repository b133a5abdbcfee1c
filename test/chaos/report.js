import { checks } from "./audit.js";

const faultNames = {
  kill: "kill -9",
  freeze: "freeze",
  pause: "brief freeze",
  silence: "silent network",
  deafness: "one-way silence",
  stall: "only heartbeats",
  reset: "connections reset",
  restart: "PostgreSQL crash",
  failover: "failover",
  disk: "full disk",
  outage: "provider outage",
};

const list = (counts) =>
  Object.entries(counts)
    .map(([name, count]) => `${count.toLocaleString("en")} ${name}`)
    .join(", ");

const byStatus = (rows) => list(Object.fromEntries(rows.map(({ status, count }) => [`× ${status}`, count])));

function recoveryRow(name, faults) {
  const times = faults.flatMap(({ recovery_ms }) => recovery_ms ?? []).sort((a, b) => a - b);
  const at = (share) =>
    times.length > 0 ? `${(times[Math.ceil(share * times.length) - 1] / 1000).toFixed(1)} s` : "-";
  return [name, faults.length, times.length, at(0.5), at(0.95), at(1)];
}

export function report(result) {
  const { seed, seconds, totals, repeats, excused, hostileTurns, waits, statuses, faults, findings } = result;
  const rows = Object.entries(faultNames).flatMap(([kind, name]) => {
    const ofKind = faults.filter((fault) => fault.kind === kind);
    return [
      recoveryRow(
        name,
        ofKind.filter(({ with_downtime }) => !with_downtime),
      ),
      recoveryRow(
        `${name}, downtime`,
        ofKind.filter(({ with_downtime }) => with_downtime),
      ),
    ];
  });
  const table = [["Fault", "Count", "Timed", "Median", "p95", "Longest"], ...rows.filter(([, count]) => count > 0)];
  const sum = (kind) => findings.reduce((total, found) => total + (found.kind === kind ? found.count : 0), 0);
  return [
    `Seed ${seed}, ${Math.round(seconds)} s: ${list(totals)}`,
    `Caused by the faults: ${list(repeats)}`,
    `Kills that met a wait: ${waits.map(({ kind, count }) => `${kind} ${count}`).join(", ") || "none"}`,
    `Lost with an old primary: ${list(excused)}`,
    ...(statuses.length > 0
      ? [`The hostile tenant's answers: ${byStatus(statuses)}. Its turns: ${byStatus(hostileTurns)}`]
      : []),
    "",
    ...table.map(([name, ...cells]) => name.padEnd(26) + cells.map((cell) => String(cell).padStart(9)).join("")),
    "",
    ...findings.filter(({ count }) => count > 0).map(({ kind, what, count }) => `FAIL ${kind}: ${what} (${count})`),
    list(Object.fromEntries(Object.keys(checks).map((kind) => [kind, sum(kind)]))),
  ].join("\n");
}
