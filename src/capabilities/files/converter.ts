import { type ChildProcess, fork } from "node:child_process";
import { withDeadline } from "../../core/deadline.js";
import { ModelError } from "../../core/errors.js";
import { type Caps, type Conversion, crashed } from "./conversion.js";
import type { Report } from "./process/main.js";

const idleMs = 30_000;

/** Converts one file at a time in a child process, which it starts when needed and ends when idle. */
export class Converter {
  readonly #caps: Caps;
  #child: ChildProcess | undefined;
  #idleTimer: NodeJS.Timeout | undefined;

  constructor(caps: Caps) {
    this.#caps = caps;
  }

  /** A fault of the file's gives a note. It throws only on abort, or when the process could not run. */
  async convert(bytes: Uint8Array, signal: AbortSignal): Promise<Conversion> {
    clearTimeout(this.#idleTimer);
    const { ms } = this.#caps;
    const late = new Error(`it took more than ${ms / 1000} seconds to read`);
    try {
      const { conversion, isSpent } = await withDeadline({ ms, signal, expired: () => late }, () => this.#ask(bytes));
      if (isSpent) this.stop();
      else this.#idleTimer = setTimeout(() => this.stop(), idleMs).unref();
      return conversion;
    } catch (error) {
      this.stop();
      if (error === late) return { note: late.message, doubt: "machine" };
      signal.throwIfAborted();
      throw new ModelError("transient", "The process that converts attachments could not run", { cause: error });
    }
  }

  stop(): void {
    this.#child?.kill("SIGKILL");
    this.#child = undefined;
  }

  async #ask(bytes: Uint8Array): Promise<Report> {
    const child = this.#child?.connected ? this.#child : this.#start();
    try {
      return await new Promise<Report>((resolve, reject) => {
        child.once("message", resolve).once("error", reject);
        child.once("close", (code, signal) => {
          // A process that could not start, or that was told to stop, says nothing about the file.
          if (code !== null || child.killed || signal === "SIGTERM")
            reject(new Error(`It ended with ${signal ?? code}`));
          else resolve({ conversion: crashed, isSpent: true });
        });
        // A process that could not be started has no channel, and its error is on the way.
        if (!child.connected) return;
        child.send(bytes.length);
        child.stdin?.write(bytes);
      });
    } finally {
      for (const event of ["message", "error", "close"]) child.removeAllListeners(event);
      child.on("error", ignore);
    }
  }

  #start(): ChildProcess {
    this.#child = fork(new URL("./process/main.js", import.meta.url), [String(this.#caps.memoryBytes)], {
      // It parses what strangers send, so it gets none of the worker's secrets. Few arenas let malloc give memory back.
      env: { TZ: "UTC", MALLOC_ARENA_MAX: "2", LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH },
      execArgv: [],
      // Ctrl-C is for the worker, which lets its steps finish.
      detached: process.platform !== "win32",
      serialization: "advanced",
      stdio: ["pipe", "ignore", "ignore", "ipc"],
    });
    this.#child.stdin?.on("error", ignore);
    return this.#child;
  }
}

/** A write to a process that has ended fails, but `close` has the reason. */
function ignore(): void {}
