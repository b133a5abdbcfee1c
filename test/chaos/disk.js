// A file system of the run's own for a cluster's tables. The write-ahead log stays where it is.
import { execFile, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { rename, rm, statfs } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { until } from "../support/until.js";

const run = promisify(execFile);
const roomy = "size=4g";

/**
 * Runs this program again where it may mount, and exits with it. No other process sees those mounts, and they go when
 * it ends. In that second run it does nothing.
 */
export async function enterMountNamespace() {
  if (process.env.CHAOS_MAY_MOUNT) return;
  const flags = [...(process.getuid() === 0 ? [] : ["--map-current-user", "--keep-caps"]), "--mount"];
  if (spawnSync("unshare", [...flags, "true"]).status !== 0) {
    throw new Error(`A full disk needs Linux, and a user who may run \`unshare ${flags.join(" ")}\``);
  }
  const env = { ...process.env, CHAOS_MAY_MOUNT: "true" };
  const child = spawn("unshare", [...flags, ...process.argv], { env, stdio: "inherit" });
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => child.kill(signal));
  const [code] = await once(child, "exit");
  process.exit(code ?? 1);
}

/** Moves the tables of a server that is not running. `remove` the disk before the server's folder is deleted. */
export async function moveToOwnDisk(dataDir) {
  const tables = join(dataDir, "base");
  await rename(tables, `${tables}.old`);
  await run("mount", ["--mkdir", "--types", "tmpfs", "--options", roomy, "chaos", tables]);
  await run("cp", ["--archive", `${tables}.old/.`, tables]);
  await rm(`${tables}.old`, { recursive: true });
  const resize = (size) => run("mount", ["--options-mode", "ignore", "--options", `remount,${size}`, tables]);

  return {
    /** Shrinks it to what it holds, which is refused if that has grown meanwhile. */
    fill: () =>
      until(async () => {
        const { blocks, bfree, bsize } = await statfs(tables);
        return resize(`size=${(blocks - bfree) * bsize + 65_536}`).catch(() => false);
      }),
    makeRoom: () => resize(roomy),
    remove: () => run("umount", ["--lazy", tables]),
  };
}
