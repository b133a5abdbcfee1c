import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { promisify } from "node:util";
import { waitForTurns } from "yoke-pg/testing";
import { checkout, spawnYoke } from "../support/cli.js";
import { createDatabase } from "../support/database.js";

const lines = (text) => text.split("\n").slice(0, -1);

/** An example's folder, with a database of its own. */
export async function openExample(t, name, command, script, env) {
  const db = await createDatabase(t);
  const cwd = join(checkout, "examples", name);
  const options = { cwd, env: { DATABASE_URL: db.url, TZ: "Asia/Tokyo", ...env } };
  const settled = () => waitForTurns({ databaseUrl: db.url });
  return {
    db,
    env: options.env,
    settled,
    worker: () => spawnYoke(t, ["worker"], options),
    /** Runs a command of the app, waits for the agents, and gives the lines that it printed. */
    async app(...args) {
      const { stdout } = await promisify(execFile)(command, [script, ...args], options);
      await settled();
      return lines(stdout);
    },
    /** Starts a command that runs until stopped, and gives a way to read its lines so far. */
    background(...args) {
      const child = spawn(command, [script, ...args], { ...options, stdio: ["ignore", "pipe", "inherit"] });
      const closed = once(child, "close");
      t.teardown(() => child.kill() && closed);
      let printed = "";
      child.stdout.on("data", (chunk) => {
        printed += chunk;
      });
      return () => lines(printed);
    },
  };
}
