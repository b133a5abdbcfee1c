import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { transformSync } from "esbuild";
import { checkout, createFolder, yokeCommand } from "../support/cli.js";
import { postgresBin } from "../support/programs.js";

const execute = promisify(execFile);

/** A reader's project: a folder outside the checkout where `yoke-pg` is the build and `yoke` is on the PATH. */
export function createProject(t) {
  const outer = createFolder(t, { "app/package.json": '{ "type": "module" }' });
  const root = join(outer, "app");
  const bin = join(root, "node_modules/.bin");
  mkdirSync(bin, { recursive: true });
  symlinkSync(join(checkout, "node_modules"), join(outer, "node_modules"));
  symlinkSync(checkout, join(root, "node_modules/yoke-pg"));
  writeFileSync(join(bin, "yoke"), `#!/bin/sh\nexec "${process.execPath}" "${yokeCommand}" "$@"\n`, { mode: 0o755 });

  // None of the developer's keys or URLs.
  const baseEnv = {
    PATH: [bin, postgresBin(), process.env.PATH].join(delimiter),
    HOME: process.env.HOME,
    AWS_EC2_METADATA_DISABLED: "true",
    npm_config_offline: "true",
    npm_config_update_notifier: "false",
  };
  const typed = [];

  /** A folder of the project. Its commands get `env`, give their standard output, and reject when they fail. */
  function createWorkspace(env) {
    const folder = mkdtempSync(join(root, "page-"));

    async function exec(command, args, moreEnv) {
      const options = { cwd: folder, env: { ...baseEnv, ...env, ...moreEnv }, timeout: 180_000 };
      return (await execute(command, args, options)).stdout;
    }

    /** Writes a file. TypeScript is also compiled beside itself, and noted for `typeErrors`. */
    function write(name, content) {
      const path = join(folder, name);
      writeFileSync(path, content);
      if (name.endsWith(".ts")) {
        typed.push(path);
        writeFileSync(path.replace(/ts$/, "js"), transformSync(content, { loader: "ts" }).code);
      }
      return path;
    }

    let scripts = 0;
    function node(source, { language = "ts", env } = {}) {
      const name = `example-${++scripts}`;
      write(`${name}.${language}`, source);
      return exec(process.execPath, [`${name}.js`], env);
    }

    const shell = (script, moreEnv) => exec("bash", ["-euo", "pipefail", "-c", script], moreEnv);
    return { folder, exec, write, node, shell };
  }

  /** What the compiler has against the TypeScript written so far. One run for all, since each takes seconds. */
  async function typeErrors() {
    const options = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--types", "node"];
    const tsc = execute(join(checkout, "node_modules/.bin/tsc"), [...options, ...typed], { cwd: root });
    return (await tsc.catch((error) => error)).stdout;
  }

  return { createWorkspace, typeErrors };
}
