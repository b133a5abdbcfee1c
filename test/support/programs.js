// Finds the programs that tests run, and installs a missing one where this machine allows it.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { findPostgres } from "../../dist/cli/cluster-binaries.js";

const isRoot = process.getuid() === 0;
// Root runs servers under another account, which may be barred from the checkout.
export const cache = isRoot ? "/var/cache/yoke" : fileURLToPath(new URL("../../.cache", import.meta.url));
const searchPath = [...process.env.PATH.split(delimiter), "/usr/sbin", "/usr/bin"];

const succeeds = (command, ...args) => spawnSync(command, args, { stdio: "ignore" }).status === 0;

const executable =
  (names, works = () => true) =>
  (cached) =>
    [...searchPath, cached]
      .flatMap((folder) => names.map((name) => join(folder, name)))
      .find((path) => existsSync(path) && works(path));

function postgresIn(bin, major) {
  try {
    return join(findPostgres({ bin, major }), "postgres");
  } catch {
    return undefined;
  }
}

const programs = {
  postgres: {
    find: (cached) => postgresIn() ?? postgresIn(cached),
    apt: ["postgresql"],
    brew: ["postgresql@18"],
    conda: ["postgresql"],
  },
  postgres18: {
    find: (cached) => postgresIn(undefined, 18) ?? postgresIn(cached, 18),
    brew: ["postgresql@18"],
    conda: ["postgresql=18"],
  },
  pgbouncer: { find: executable(["pgbouncer"]), apt: ["pgbouncer"], brew: ["pgbouncer"] },
  minio: { find: executable(["minio"]), brew: ["minio"], conda: ["minio-server"] },
  chromium: { find: executable(["chromium", "chromium-browser", "google-chrome"]), apt: ["chromium"] },
  python: {
    find: executable(["python3"], (path) => succeeds(path, "-c", "import psycopg")),
    apt: ["python3-psycopg"],
    conda: ["python", "psycopg"],
  },
  go: { find: executable(["go"]), apt: ["golang-go"], brew: ["go"], conda: ["go-nocgo"] },
  // A GOPATH that holds the driver, so that building needs no network.
  "go-pq": {
    find: () => ["/usr/share/gocode"].find((path) => existsSync(join(path, "src/github.com/lib/pq"))),
    apt: ["golang-github-lib-pq-dev"],
  },
  curl: { find: executable(["curl"]), apt: ["curl"], conda: ["curl"] },
  jq: { find: executable(["jq"]), apt: ["jq"], brew: ["jq"], conda: ["jq"] },
  // Never one from the PATH: releases differ in how they read a chat template.
  "llama-server": {
    find: (cached) => [join(cached, "llama-server")].find((path) => succeeds(path, "--version")),
    conda: ["llama.cpp=9222"],
    isForRealModel: true,
  },
  "python-gguf": {
    find: executable(["python3"], (path) => succeeds(path, "-c", "import gguf, huggingface_hub")),
    conda: ["python", "gguf", "huggingface_hub"],
    isForRealModel: true,
  },
};

/** What `npm test` needs. */
export const programNames = Object.keys(programs).filter((name) => !programs[name].isForRealModel);

const onPath = (name) => executable([name])("/usr/local/bin");

/** The ways to install a program, best first. `usable` ones can run here without asking anything. */
function installers(name) {
  const { apt, brew, conda } = programs[name];
  const ways = [];
  if (apt && onPath("apt-get")) {
    const install = `apt-get update -qq && apt-get install -qqy --no-install-recommends ${apt.join(" ")}`;
    ways.push({
      usable: isRoot || succeeds("sudo", "-n", "true"),
      command: [...(isRoot ? [] : ["sudo", "-n"]), "env", "DEBIAN_FRONTEND=noninteractive", "sh", "-c", install],
      advice: `sudo apt-get install ${apt.join(" ")}`,
    });
  }
  if (brew && onPath("brew")) ways.push({ usable: !isRoot, command: ["brew", "install", ...brew] });
  if (conda) {
    const tool = ["micromamba", "mamba", "conda"].find(onPath);
    const args = ["create", "-qy", "-p", join(cache, name), "--override-channels", "-c", "conda-forge", ...conda];
    ways.push({ usable: Boolean(tool), command: [tool ?? "micromamba", ...args] });
  }
  return ways;
}

function findOrInstall(name) {
  const find = () => programs[name].find(join(cache, name, "bin"));
  let path = find();
  // A run of the whole suite installs once, before its test files start side by side.
  if (path || process.env.YOKE_TEST_INSTALL === "false") return path;
  for (const { command } of installers(name).filter((way) => way.usable)) {
    console.error(`Installing ${name}: ${command.join(" ")}`);
    spawnSync(command[0], command.slice(1), { stdio: ["ignore", 2, 2] });
    path = find();
    if (path) break;
  }
  return path;
}

function howToInstall(name) {
  const [way] = installers(name);
  return `${name} is missing: ${way ? `run \`${way.advice ?? way.command.join(" ")}\`` : "install it on the PATH"}`;
}

/**
 * `path` is the executable. If there is none, `skip` is the reason to give tap: `t.test(name, { skip }, …)`.
 * Under CI=true a missing program is an error.
 */
export function program(name) {
  const path = findOrInstall(name);
  if (path) return { path, skip: false };
  if (process.env.CI === "true") throw new Error(howToInstall(name));
  return { path, skip: howToInstall(name) };
}

/** The path of a program that there is no going on without. */
export function requiredProgram(name) {
  const { path, skip } = program(name);
  if (skip) throw new Error(skip);
  return path;
}

/** The folder of postgres, psql and pg_dump. Nothing runs without it, so it is never optional. */
export function postgresBin() {
  if (process.env.YOKE_PG_BIN) return findPostgres({ bin: process.env.YOKE_PG_BIN });
  return dirname(requiredProgram("postgres"));
}
