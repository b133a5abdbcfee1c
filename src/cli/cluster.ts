import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { lstat, mkdir, mkdtemp, readFile, realpath, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, SetupError } from "../core/errors.js";
import { findPostgres } from "./cluster-binaries.js";
import { giveToServer, type ServerProcess, serverAccount, spawnOnData } from "./cluster-process.js";

export interface ClusterOptions {
  /** Holds the data and the server's log. Made on first use, and kept. */
  folder: string;
  /** The folder of PostgreSQL's programs. By default they are searched for. */
  bin?: string;
  /** Server settings. With the defaults, the only way in is a socket that other users cannot reach. */
  settings?: Record<string, string | number | boolean>;
}

export interface Cluster {
  /** Connects through the socket. It is the same on every start. */
  url: string;
  bin: string;
  stop(mode?: keyof typeof STOP_SIGNALS): Promise<void>;
  unref(): void;
}

const STOP_SIGNALS = { fast: "SIGINT", immediate: "SIGQUIT" } as const;

const readIfPresent = (path: string) => readFile(path, "utf8").catch(() => "");

async function failure(what: string, logFile: string): Promise<SetupError> {
  const lines = (await readIfPresent(logFile)).split("\n");
  const cause = lines.findLast((line) => /FATAL|error/.test(line))?.replace(/^.*?(FATAL|error):\s*/, "");
  return new SetupError(`${what} (${cause ?? "its program could not be run"}): see ${logFile}.`);
}

/** Builds the data folder under another name, so that an interrupted start leaves no half-made cluster. */
async function initialise(bin: string, dataDir: string, logFile: string): Promise<void> {
  const draft = await mkdtemp(`${dataDir}-`);
  try {
    giveToServer(draft);
    const locale = process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8";
    const args = ["--username=postgres", "--auth=trust", "--encoding=UTF8", `--locale=${locale}`, "--no-sync"];
    const code = await spawnOnData(join(bin, "initdb"), draft, args, logFile).exited;
    if (code !== 0) throw await failure("The private database could not be created", logFile);
    await rename(draft, dataDir).catch((error) => {
      if (!existsSync(dataDir)) throw error;
    });
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

/** A socket's path is limited to about 100 bytes, so it cannot live in the project's folder. */
async function claimSocketFolder(folder: string): Promise<string> {
  const name = createHash("sha256").update(`${process.getuid?.()}:${folder}`).digest("hex").slice(0, 12);
  const path = `/tmp/yoke-${name}`;
  if (await mkdir(path, { recursive: true, mode: 0o700 })) giveToServer(path);
  const found = await lstat(path);
  if (!found.isDirectory() || found.uid !== (serverAccount()?.uid ?? process.getuid?.()) || found.mode & 0o077) {
    throw new SetupError(`${path} is meant for the private database's socket, but is not private: remove it.`);
  }
  return path;
}

async function becomesReady(server: ServerProcess, dataDir: string): Promise<boolean> {
  let running = true;
  void server.exited.then(() => {
    running = false;
  });
  while (running) {
    const [pid, , , , , , , state] = (await readIfPresent(join(dataDir, "postmaster.pid"))).split("\n");
    if (Number(pid) === server.child.pid && state?.trim() === "ready") return true;
    await sleep(20);
  }
  return false;
}

/** Starts a PostgreSQL server of the caller's own from the machine's binaries. */
export async function openCluster(options: ClusterOptions): Promise<Cluster> {
  await mkdir(options.folder, { recursive: true, mode: 0o700 }).catch((error: unknown) => {
    throw new SetupError(`The private database has no folder (${messageOf(error)}): run in a folder of your own.`);
  });
  const folder = await realpath(options.folder);
  const dataDir = join(folder, "data");
  const logFile = join(folder, "postgres.log");

  const major = Number(await readIfPresent(join(dataDir, "PG_VERSION")));
  const bin = findPostgres({ bin: options.bin, major });
  if (!major) await initialise(bin, dataDir, logFile);

  const socketFolder = await claimSocketFolder(folder);
  const settings = { listen_addresses: "", port: 5432, unix_socket_directories: socketFolder, ...options.settings };
  const url = `postgres://postgres@${encodeURIComponent(socketFolder)}:${settings.port}/postgres`;
  const args = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
  const server = spawnOnData(join(bin, "postgres"), dataDir, args, logFile);

  if (!(await becomesReady(server, dataDir))) {
    if (!existsSync(join(dataDir, "postmaster.pid")))
      throw await failure("The private database did not start", logFile);
    throw new SetupError(
      `The private database in ${folder} is already in use: ` +
        `stop the other \`yoke dev\`, or join it with --database-url ${url}`,
    );
  }
  return {
    url,
    bin,
    unref: server.unref,
    async stop(mode = "fast") {
      server.child.ref();
      server.child.kill(STOP_SIGNALS[mode]);
      await server.exited;
      await rm(socketFolder, { recursive: true, force: true });
    },
  };
}
