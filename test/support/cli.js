import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { until } from "./until.js";

export const checkout = fileURLToPath(new URL("../../", import.meta.url));
export const yokeCommand = join(checkout, "dist/cli/main.js");

/** A folder outside the checkout that holds `files` (path to content), removed at teardown. */
export function createFolder(t, files = {}) {
  const folder = mkdtempSync(join(tmpdir(), "yoke-project-"));
  t.teardown(() => rmSync(folder, { recursive: true, force: true }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

/**
 * Starts the built `yoke` command, in an empty folder unless given `cwd`, and kills it at teardown. It inherits
 * none of the developer's keys or URLs. `stdout` and `stderr` grow as it prints; `exited` gives the final result.
 */
export function spawnYoke(t, args, { env, cwd = createFolder(t), command = yokeCommand, ...options } = {}) {
  const { PATH, HOME, YOKE_PG_BIN } = process.env;
  const child = spawn(process.execPath, [command, ...args], {
    cwd,
    env: { PATH, HOME, YOKE_PG_BIN, AWS_EC2_METADATA_DISABLED: "true", ...env },
    ...options,
  });
  let ended = false;
  const run = {
    child,
    stdout: "",
    stderr: "",
    exited: once(child, "close").then(([code, signal]) => {
      ended = true;
      return { code, signal, stdout: run.stdout, stderr: run.stderr };
    }),
    /** Resolves with the match once either stream shows `pattern`. */
    waitFor: (pattern) =>
      until(() => {
        const match = pattern.exec(run.stdout) ?? pattern.exec(run.stderr);
        if (!match && ended) throw new Error(`yoke ended without printing ${pattern}:\n${run.stdout}${run.stderr}`);
        return match;
      }),
  };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      run[stream] += text;
    });
  }
  t.teardown(async () => {
    child.kill("SIGKILL");
    await run.exited;
  });
  return run;
}

/** Runs `yoke` to its end with `input` on stdin, and gives `{ code, signal, stdout, stderr }`. */
export function runYoke(t, args, { input = "", ...options } = {}) {
  const { child, exited } = spawnYoke(t, args, options);
  child.stdin.on("error", () => {}).end(input);
  return exited;
}
