import { checks } from "./audit.js";

const faultNames = {
  kill: "kill -9",
  freeze: "freeze",
  pause: "brief freeze",
  silence: "silent network",
  reset: "connections reset",
  restart: "PostgreSQL crash",
};

const list = (counts) =>
  Object.entries(counts)
    .map(([name, count]) => `${count.toLocaleString("en")} ${name}`)
    .join(", ");

function recoveryRow(name, faults) {
  const times = faults.flatMap(({ recoveryMs }) => recoveryMs ?? []).sort((a, b) => a - b);
  const at = (share) =>
    times.length > 0 ? `${(times[Math.ceil(share * times.length) - 1] / 1000).toFixed(1)} s` : "-";
  return [name, faults.length, times.length, at(0.5), at(0.95), at(1)];
}

export function report({ seed, seconds, totals, repeats, faults, findings }) {
  const rows = Object.entries(faultNames).flatMap(([kind, name]) => {
    const ofKind = faults.filter((fault) => fault.kind === kind);
    return [
      recoveryRow(
        name,
        ofKind.filter(({ withRestart }) => !withRestart),
      ),
      recoveryRow(
        "  and a crash",
        ofKind.filter(({ withRestart }) => withRestart),
      ),
    ];
  });
  const table = [["Fault", "Count", "Timed", "Median", "p95", "Longest"], ...rows.filter(([, count]) => count > 0)];
  const sum = (kind) => findings.reduce((total, found) => total + (found.kind === kind ? found.count : 0), 0);
  return [
    `Seed ${seed}, ${Math.round(seconds)} s: ${list(totals)}`,
    `Caused by the faults: ${list(repeats)}`,
    "",
    ...table.map(([name, ...cells]) => name.padEnd(18) + cells.map((cell) => String(cell).padStart(9)).join("")),
    "",
    ...findings.filter(({ count }) => count > 0).map(({ kind, what, count }) => `FAIL ${kind}: ${what} (${count})`),
    list(Object.fromEntries(Object.keys(checks).map((kind) => [kind, sum(kind)]))),
  ].join("\n");
}
