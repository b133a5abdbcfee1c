import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { chownSync, closeSync, openSync } from "node:fs";
import type { Socket } from "node:net";
import { SetupError } from "../core/errors.js";

/** PostgreSQL refuses to run as root, so root runs it under another account. Anyone else runs it as themselves. */
export function serverAccount(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined;
  for (const name of ["postgres", "nobody"]) {
    const id = (flag: string) => Number(spawnSync("id", [flag, name], { encoding: "utf8" }).stdout);
    const uid = id("-u");
    if (uid) return { uid, gid: id("-g") };
  }
  throw new SetupError('PostgreSQL cannot run as root, and there is no "postgres" account: run as another user.');
}

export function giveToServer(path: string): void {
  const account = serverAccount();
  if (account) chownSync(path, account.uid, account.gid);
}

export interface ServerProcess {
  child: ChildProcess;
  /** Resolves with the exit code, or null after a signal or a failure to start. */
  exited: Promise<number | null>;
  /** Lets this process end while the program is still running. */
  unref(): void;
}

/** Runs `initdb` or `postgres` on a data folder. The program ends when this process does, even after `kill -9`. */
export function spawnOnData(program: string, dataDir: string, args: string[], logFile: string): ServerProcess {
  const account = serverAccount();
  const data = openSync(dataDir, "r");
  const log = openSync(logFile, "a", 0o600);
  // The other account may be barred from the folders above the data, such as /root. An open descriptor skips them.
  const dataPath = account && process.platform === "linux" ? "/proc/self/fd/3/." : dataDir;
  const child = spawn(program, ["-D", dataPath, ...args], {
    ...account,
    cwd: "/",
    env: { PATH: process.env.PATH, LC_ALL: "C" },
    stdio: ["ignore", log, log, data],
    // Out of reach of the terminal's Ctrl-C, so that the worker can stop first.
    detached: true,
  });
  closeSync(data);
  closeSync(log);

  const watchdog = spawn("/bin/sh", ["-c", 'read -r _ || kill -INT "$0"', String(child.pid)], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  watchdog.stdin.on("error", () => {});
  const dismissed = new Promise((resolve) => watchdog.once("exit", resolve));
  const exited = new Promise<number | null>((resolve) => {
    child.once("exit", resolve).once("error", () => resolve(null));
  }).then(async (code) => {
    watchdog.ref();
    watchdog.stdin.end("\n");
    await dismissed;
    return code;
  });

  const unref = () => {
    for (const handle of [child, watchdog, watchdog.stdin as Socket]) handle.unref();
  };
  return { child, exited, unref };
}
