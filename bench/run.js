// npm run bench [-- SUITE… OPTIONS]: measures Yoke on a PostgreSQL server of its own, with default durability.
import { randomBytes } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import pg from "pg";
import { startCluster } from "../test/support/cluster.js";

const suites = readdirSync(new URL("suites", import.meta.url)).map((file) => file.replace(/\.js$/, ""));
const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    "database-url": { type: "string" },
    seconds: { type: "string" },
    runs: { type: "string" },
    systems: { type: "string" },
    workloads: { type: "string" },
    only: { type: "string" },
    messages: { type: "string" },
  },
});
const file = positionals.includes("recall") ? positionals.splice(positionals.indexOf("recall") + 1, 1)[0] : undefined;
if (positionals.includes("recall") && !existsSync(file ?? "")) {
  console.error("The suite recall needs the path of a file of conversations and questions, such as locomo10.json.");
  process.exit(2);
}
const chosen = positionals.length > 0 ? positionals : ["features"];
for (const name of chosen.filter((name) => !suites.includes(name))) {
  console.error(`There is no suite "${name}". Choose from: ${suites.join(", ")}.`);
  process.exit(2);
}

const cluster = options["database-url"] ? undefined : await startCluster(null);
const serverUrl = options["database-url"] ?? cluster.url;
const admin = new pg.Client(serverUrl);

/** Gives `use` the URL of an empty database, which is dropped afterwards. */
async function withDatabase(use) {
  const name = `yoke_bench_${randomBytes(6).toString("hex")}`;
  await admin.query(`create database ${name}`);
  try {
    return await use(Object.assign(new URL(serverUrl), { pathname: name }).href);
  } finally {
    await admin.query(`drop database ${name} with (force)`);
  }
}

try {
  await admin.connect();
  const { rows } = await admin.query("show server_version");
  console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}, PostgreSQL ${rows[0].server_version}`);
  for (const name of chosen) await (await import(`./suites/${name}.js`)).run({ withDatabase, options, file });
} finally {
  await admin.end();
  await cluster?.stop();
}
