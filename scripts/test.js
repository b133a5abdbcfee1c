// npm test [-- [--postgres18] [FILE_OR_FOLDER…]]: runs tap files side by side on one PostgreSQL server.
// With --real, as `npm run test:real`, it runs the tests on a real model instead.
import { readdirSync, statSync } from "node:fs";
import { availableParallelism } from "node:os";
import { dirname, join } from "node:path";
import { parseArgs } from "node:util";
import { installModel } from "../test/real/install.js";
import { disposableSettings, startCluster } from "../test/support/cluster.js";
import { postgresBin, program, programNames } from "../test/support/programs.js";
import { runTestFile } from "./test-file.js";

// Most files spend half their time waiting for a process or a timeout.
const JOBS = Math.min(availableParallelism() + 1, 4);
const total = { passed: 0, failed: [], skipped: [] };

function testFilesIn(path) {
  if (!statSync(path).isDirectory()) return [path];
  const files = readdirSync(path, { recursive: true }).filter((file) => file.endsWith(".test.js"));
  return files.sort().map((file) => join(path, file));
}

function report(label, { passed, failed, skipped, output, seconds }) {
  if (failed.length > 0) console.log(output);
  console.log(
    `${failed.length > 0 ? "FAIL" : "ok  "} ${label} (${passed + failed.length} tests, ${seconds.toFixed(1)} s)`,
  );
  total.passed += passed;
  total.failed.push(...failed.map((name) => `${label}: ${name}`));
  total.skipped.push(...skipped.map((name) => `${label}: ${name}`));
}

async function runFiles(files, { bin, url, suffix = "" }) {
  const cluster = url ? undefined : await startCluster(null, { bin, settings: disposableSettings });
  const env = { YOKE_TEST_DATABASE_URL: url ?? cluster.url, YOKE_PG_BIN: bin };
  const queue = files.values();
  const runQueue = async () => {
    for (const file of queue) report(file + suffix, await runTestFile(file, env));
  };
  try {
    await Promise.all(Array.from({ length: JOBS }, runQueue));
  } finally {
    await cluster?.stop();
  }
}

const options = { postgres18: { type: "boolean" }, real: { type: "boolean" } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });

try {
  const bin = postgresBin();
  // Package managers run one at a time, so install here and not from test files.
  if (values.real) installModel();
  else for (const name of programNames) program(name);
  process.env.YOKE_TEST_INSTALL = "false";

  const everything = values.real ? "test/real/main-job.js" : "test";
  const files = (positionals.length > 0 ? positionals : [everything]).flatMap(testFilesIn);
  await runFiles(files, { bin, url: process.env.YOKE_TEST_DATABASE_URL });
  if (values.postgres18) {
    const { path, skip } = program("postgres18");
    if (skip) throw new Error(skip);
    await runFiles(testFilesIn("test/sql"), { bin: dirname(path), suffix: " on PostgreSQL 18" });
  }
} catch (error) {
  total.failed.push(error.message);
}

for (const name of total.skipped) console.log(`skipped ${name}`);
for (const name of total.failed) console.log(`failed ${name}`);
console.log(`${total.passed} passed, ${total.failed.length} failed`);
process.exitCode = total.failed.length > 0 ? 1 : 0;
