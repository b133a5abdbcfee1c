import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { deserializeMessage, type JSONRPCMessage, type Transport } from "@modelcontextprotocol/client";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
import type { ServerSettings } from "../settings.js";
import { lineReader } from "./lines.js";
import { errorFor, forClient, forServer, tooLarge } from "./wire.js";

/** Waits for its input to end, as it does even when the worker is killed, and then ends the process group $1. */
const guardScript = 'read line; sleep 1; kill -s TERM -- "-$1" && sleep 2 && kill -s KILL -- "-$1"';

/**
 * A server as a child process. The client's own transport would round numbers, end the server and all its calls over
 * one large answer, and leave behind whatever a wrapper such as npx has started.
 */
export class StdioTransport implements Transport {
  onmessage: Transport["onmessage"];
  onclose: Transport["onclose"];
  /** The client knows a stdio transport by these two. */
  readonly stderr = null;
  pid: number | undefined;
  /** The end of what the server wrote to standard error before its first message. Later output may quote a call. */
  startUpOutput = "";
  readonly #settings: ServerSettings;
  #child: ChildProcessWithoutNullStreams | undefined;
  #releaseGuard: (() => void) | undefined;
  #hasSpoken = false;

  constructor(settings: ServerSettings) {
    this.#settings = settings;
  }

  async start(): Promise<void> {
    const { command = "", args = [], env, cwd } = this.#settings;
    // In a group of its own, it also outlasts a Ctrl-C for as long as the worker finishes its calls.
    const child = spawn(command, args, { cwd, env: { ...getDefaultEnvironment(), ...env }, detached: true });
    this.pid = child.pid;
    if (child.pid !== undefined) this.#watch(child);
    await once(child, "spawn");
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin.write(`${forServer(JSON.stringify(message))}\n`);
  }

  async close(): Promise<void> {
    const child = this.#child;
    if (!child) return;
    this.#child = undefined;
    this.#releaseGuard?.();
    for (const stream of child.stdio) stream?.destroy();
    child.unref();
    this.onclose?.();
  }

  #watch(child: ChildProcessWithoutNullStreams): void {
    this.#child = child;
    const guard = spawn("/bin/sh", ["-c", guardScript, "yoke-mcp-guard", String(child.pid)], {
      env: getDefaultEnvironment(),
      stdio: ["pipe", "ignore", "ignore"],
      detached: true,
    });
    guard.unref();
    this.#releaseGuard = () => guard.stdin?.destroy();
    for (const source of [guard, child.stdin, child.stdout, child.stderr]) source.on("error", () => {});

    const onTooLarge = (id: number) => this.#receive(errorFor(id, tooLarge));
    child.stdout.on(
      "data",
      lineReader((line) => this.#receive(forClient(line).text), onTooLarge),
    );
    child.stderr.on("data", (chunk) => {
      if (!this.#hasSpoken) this.startUpOutput = `${this.startUpOutput}${chunk}`.slice(-1000);
    });
    child.once("close", () => void this.close());
    // A process that it started may hold its pipes open.
    child.once("exit", () => setTimeout(() => void this.close(), 500).unref());
  }

  #receive(text: string): void {
    let message: JSONRPCMessage;
    try {
      message = deserializeMessage(text);
    } catch {
      // Many servers print a greeting or a log among their messages.
      return;
    }
    this.#hasSpoken = true;
    this.onmessage?.(message);
  }
}
