// Makes a checkout ready to run: installs the locked dependencies if any is missing, then builds.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const readJson = (path) => JSON.parse(readFileSync(path, "utf8"));

function npm(...args) {
  // Standard input and output are left to the command that follows.
  const { status } = spawnSync("npm", args, { stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

const { packages } = readJson("package-lock.json");

function isInstalled(name) {
  const folder = `node_modules/${name}`;
  return (
    existsSync(`${folder}/package.json`) && readJson(`${folder}/package.json`).version === packages[folder].version
  );
}

const { dependencies, devDependencies, optionalDependencies } = packages[""];
if (!Object.keys({ ...dependencies, ...devDependencies, ...optionalDependencies }).every(isInstalled)) {
  console.error("Installing dependencies…");
  const everything = ["--include=dev", "--include=optional"];
  npm("install", "--no-save", ...everything, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error");
}
if (process.argv.includes("--unchecked")) {
  // Stale generated files, or a merge conflict in them, must not stop their rewrite. tsc emits in spite of errors.
  spawnSync(process.execPath, ["node_modules/typescript/bin/tsc", "--noCheck"], { stdio: ["ignore", 2, 2] });
} else {
  npm("run", "--silent", "build");
}
