import { spawn } from "node:child_process";
import { once } from "node:events";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { yokeCommand } from "../support/cli.js";
import { startProxy } from "../support/tcp-proxy.js";

const configFile = fileURLToPath(new URL("yoke.config.js", import.meta.url));

/** A place for one `yoke worker` process, with a network of its own to the database. */
class Slot {
  /** False while it starts, and while a fault is done to it. */
  isHealthy = false;
  workerId;
  #child;
  #closed;
  #log;

  constructor(proxy, env, evidence) {
    Object.assign(this, { proxy, env, evidence });
  }

  /** Resolves once a worker runs. One that starts while the database is down exits, and is started again. */
  async start() {
    for (let attempt = 1; attempt <= 20; attempt++) {
      this.workerId = await this.#spawn();
      if (this.workerId || this.#child.killed) return;
    }
    throw new Error(`A worker does not start: ${this.evidence.logs.at(-1)?.line}`);
  }

  signal(name) {
    process.kill(this.#child.pid, name);
  }

  async kill() {
    this.#child?.kill("SIGKILL");
    await this.#closed;
  }

  /** Gives up a worker that should have recovered by itself, which the audit counts as stuck. */
  async replace(reason) {
    this.evidence.exits.push({ reason });
    console.error(`A worker is ${reason}. Its exit code is ${this.#child.exitCode}, and its log ends:`);
    console.error(this.#log.slice(-30).join("\n"));
    await this.kill();
    await this.start();
  }

  #spawn() {
    this.#log = [];
    const child = spawn(process.execPath, [yokeCommand, "worker", "--config", configFile], {
      cwd: tmpdir(),
      env: { DATABASE_URL: this.proxy.url, ...this.env },
      stdio: ["ignore", "pipe", "pipe"],
    });
    this.#child = child;
    this.#closed = once(child, "close");
    const { effects, logs, exits } = this.evidence;
    createInterface(child.stdout).on("line", (line) => effects.push({ call_id: line }));
    return new Promise((resolve) => {
      let workerId;
      createInterface(child.stderr).on("line", (line) => {
        logs.push({ line });
        this.#log.push(line);
        if (!line.includes("The worker has started")) return;
        ({ workerId } = JSON.parse(line));
        resolve(workerId);
      });
      child.on("close", (code, signal) => {
        if (workerId && !child.killed) exits.push({ reason: signal ?? `exit code ${code}` });
        resolve(undefined);
      });
    });
  }
}

export async function startFleet(scope, { databaseUrl, workers, env, evidence }) {
  const slots = [];
  for (let count = 0; count < workers; count++)
    slots.push(new Slot(await startProxy(scope, databaseUrl), env, evidence));
  scope.teardown(() => Promise.all(slots.map((slot) => slot.kill())));
  await Promise.all(slots.map((slot) => slot.start()));
  for (const slot of slots) slot.isHealthy = true;
  return slots;
}
