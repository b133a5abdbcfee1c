// Yoke beside the systems that a team would otherwise use. Each run is a process and a database of its own.
import { execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { median, printTable } from "../lib/measure.js";
import { workloads } from "../peers/lib/workloads.js";

const peers = new URL("../peers/", import.meta.url);
const usualSystems = "yoke,yoke-sql,pg-boss-batched,pg-boss,mastra-legacy,langgraph,dbos,graphile-worker";

// These variables are how the peers' tracing and cloud reporting get switched on.
const inherited = Object.entries(process.env).filter(
  ([name]) => !/^(DBOS|LANGCHAIN|LANGSMITH|MASTRA|OTEL)_/.test(name),
);
const env = {
  ...Object.fromEntries(inherited),
  NODE_ENV: "production",
  LANGSMITH_TRACING: "false",
  MASTRA_TELEMETRY_DISABLED: "1",
  MASTRA_AUTO_REFRESH_PROVIDERS: "false",
};

const columns = [
  ["throughput /s", "throughput", "turnsPerSecond"],
  ["latency p50 ms", "latency", "p50Ms"],
  ["p99 ms", "latency", "p99Ms"],
  ["inflight /s", "inflight", "turnsPerSecond"],
  ["inflight MB", "inflight", "peakRssMb"],
  ["long p50 ms", "long", "p50Ms"],
  ["bytes/turn", "throughput", "bytesPerTurn"],
];

async function measure(databaseUrl, system, workload, seconds) {
  const child = fork(new URL("lib/child.js", peers), {
    env,
    stdio: ["ignore", 2, 2, "ipc"],
    timeout: (seconds + 300) * 1000,
  });
  let result;
  child.on("message", (message) => {
    result = message;
  });
  child.send({ adapter: new URL(`systems/${system}.js`, peers), databaseUrl, workload, seconds });
  const [code, signal] = await once(child, "close");
  if (!result) throw new Error(`${system} ended its ${workload} run with ${signal ?? code}`);
  return result;
}

export async function run({ withDatabase, options }) {
  const systems = (options.systems ?? usualSystems).split(",");
  const chosen = options.workloads?.split(",") ?? Object.keys(workloads);
  const [runs, seconds] = [Number(options.runs ?? 3), Number(options.seconds ?? 10)];
  if (!existsSync(new URL("node_modules", peers))) execFileSync("npm", ["ci"], { cwd: peers, stdio: ["ignore", 2, 2] });

  const results = [];
  for (let count = 0; count < runs; count++) {
    for (const workload of chosen) {
      for (const system of systems) {
        results.push({ system, workload, ...(await withDatabase((url) => measure(url, system, workload, seconds))) });
      }
    }
  }
  const figure = (system, workload, field) =>
    median(
      results
        .filter((result) => result.system === system && result.workload === workload)
        .map((result) => result[field]),
    );
  const shown = columns.filter(([, workload]) => chosen.includes(workload));
  printTable(
    `Peers: medians of ${runs} runs of ${seconds} s`,
    systems.map((system) => ({
      system,
      ...Object.fromEntries(shown.map(([title, workload, field]) => [title, figure(system, workload, field)])),
    })),
  );
}
