import { spawn } from "node:child_process";
import { once } from "node:events";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { spawnYoke, yokeCommand } from "../support/cli.js";
import { until } from "../support/until.js";

const configFile = fileURLToPath(new URL("yoke.config.js", import.meta.url));
const smallHeap = { NODE_OPTIONS: "--max-old-space-size=512" };
/** A takeover needs free slots, and one worker may be left with every forum's turn and the hostile tenant's. */
const room = ["--concurrency", "600"];
/** Linux shares the CPU among sessions, and each backend of PostgreSQL is one. */
const ownShare = { detached: true };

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
    for (let attempt = 1; attempt <= 100; attempt++) {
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

  /** Waits until the worker beats, listens and can work. The audit counts one that does not as stuck. */
  async awaitReturn(query, fault) {
    const [{ now }] = await query("select now()");
    let row;
    const isBack = async () => {
      [row] = await query("select seen_at, listening, is_stalled from yoke_private.workers where id = $1", [
        this.workerId,
      ]);
      return row?.seen_at > now && row.listening && !row.is_stalled;
    };
    await until(isBack, { timeoutMs: 60_000, intervalMs: 100 }).catch(() =>
      this.#replace(`not back after a ${fault}, with the row ${JSON.stringify(row)}`),
    );
    this.isHealthy = true;
  }

  async #replace(reason) {
    this.evidence.exits.push({ reason });
    console.error(`A worker is ${reason}. Its exit code is ${this.#child.exitCode}, and its log ends:`);
    console.error(this.#log.slice(-30).join("\n"));
    await this.kill();
    await this.start();
  }

  #spawn() {
    this.#log = [];
    const child = spawn(process.execPath, [yokeCommand, "worker", "--config", configFile, ...room], {
      ...ownShare,
      cwd: tmpdir(),
      env: { DATABASE_URL: this.proxy.url, ...smallHeap, ...this.env },
      stdio: ["ignore", "pipe", "pipe"],
    });
    this.#child = child;
    this.#closed = once(child, "close");
    const { effects, logs, exits, waits } = this.evidence;
    let openHooks = 0;
    createInterface(child.stdout).on("line", (line) => {
      const [kind, value] = line.split(" ");
      if (kind === "hook") openHooks += Number(value);
      else effects.push({ call_id: value });
    });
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
        if (openHooks > 0) waits.push({ kind: "hook" });
        resolve(undefined);
      });
    });
  }
}

export async function startFleet(scope, { database, query, workers, env, evidence }) {
  const slots = [];
  for (let count = 0; count < workers; count++) slots.push(new Slot(await database.openNetwork(), env, evidence));
  scope.teardown(() => Promise.all(slots.map((slot) => slot.kill())));
  await Promise.all(slots.map((slot) => slot.start()));
  await Promise.all(slots.map((slot) => slot.awaitReturn(query, "start")));
  return slots;
}

/** Starts `yoke serve`, which has to last through the run. `examine` adds to the evidence how it has fared. */
export async function startServer(scope, { database, env, evidence }) {
  const DATABASE_URL = (await database.openNetwork()).url;
  const server = spawnYoke(scope, ["serve", "--config", configFile], {
    ...ownShare,
    env: { DATABASE_URL, YOKE_PORT: "0", ...smallHeap, ...env },
  });
  const [, url] = await server.waitFor(/Listening on (\S+)/);
  async function examine() {
    const answer = await fetch(`${url}/healthz`).catch(() => undefined);
    if (!answer?.ok) evidence.exits.push({ reason: `the server is not well: ${server.stderr.slice(-2000)}` });
    for (const line of server.stderr.split("\n")) evidence.logs.push({ line });
  }
  return { url, examine };
}
