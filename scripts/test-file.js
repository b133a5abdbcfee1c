// Runs one tap file under plain Node. tap's own runner would add its TypeScript and coverage
// loaders to that process, and to every worker and command that the test starts.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Parser } from "tap-parser";

const TIMEOUT_SECONDS = 420;

/** Counts innermost tests, not assertions. A group that fails by itself counts as one more failure. */
function count(parser, path, result) {
  let groups = 0;
  const failedBefore = result.failed.length;
  const failures = [];
  parser.on("child", (child) => {
    groups += 1;
    count(child, path, result);
  });
  parser.on("assert", (point) => {
    if (point.skip || point.todo) result.skipped.push(`${point.name}: ${point.skip || point.todo}`);
    else if (!point.ok && !point.closingTestPoint) failures.push(point);
  });
  parser.on("plan", ({ end, comment }) => {
    if (end === 0 && /^SKIP/.test(comment)) result.skipped.push(`${parser.fullname || path}: ${comment}`);
  });
  parser.on("complete", ({ ok, pass, skip, todo }) => {
    const name = parser.fullname || path;
    if (ok && groups === 0 && pass > skip + todo) result.passed += 1;
    if (!ok && (failures.length > 0 || result.failed.length === failedBefore)) result.failed.push(name);
  });
}

export async function runTestFile(path, env) {
  const startedAt = Date.now();
  const result = { passed: 0, failed: [], skipped: [], output: "" };
  const parser = new Parser();
  count(parser, path, result);

  const child = spawn(process.execPath, [path], {
    env: { ...process.env, TAP_TIMEOUT: String(TIMEOUT_SECONDS), ...env },
    stdio: ["ignore", "pipe", "pipe"],
    timeout: (TIMEOUT_SECONDS + 10) * 1000,
    killSignal: "SIGKILL",
  });
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text) => {
      result.output += text;
    });
  }
  child.stdout.pipe(parser);
  const [[code, signal]] = await Promise.all([once(child, "close"), once(parser, "complete")]);

  if (result.failed.length === 0) {
    if (code !== 0) result.failed.push(`ended with ${signal ?? `exit code ${code}`}`);
    else if (result.passed + result.skipped.length === 0) result.failed.push("ran no tests");
  }
  return { ...result, seconds: (Date.now() - startedAt) / 1000 };
}
