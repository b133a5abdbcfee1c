import { setTimeout as sleep } from "node:timers/promises";
import { SocketModeClient } from "@slack/socket-mode";
import { type Log, loggable } from "../../core/log.js";
import { classify, clientOptions, silentLogger } from "./web-api.js";

export interface SocketModeOptions {
  appToken: string;
  apiUrl: string;
  log: Log;
  signal: AbortSignal;
  receive(payload: unknown): Promise<void>;
}

interface Envelope {
  body: unknown;
  ack(): Promise<void>;
}

const helloTimeoutMs = 20_000;

/** Stays connected until the signal aborts. The SDK's own reconnection would end the process when it failed. */
export async function runSocketMode(options: SocketModeOptions): Promise<void> {
  const { log, signal } = options;
  for (let delayMs = 100; !signal.aborted; ) {
    try {
      await connectOnce(options);
      delayMs = 100;
    } catch (error) {
      log.warn({ reason: classify(error).message }, "Socket Mode could not connect to Slack, and keeps trying.");
      delayMs = Math.min(4 * delayMs, 30_000);
    }
    await sleep(delayMs, undefined, { signal }).catch(() => {});
  }
}

/** Resolves when a connection that was made has ended. */
async function connectOnce({ appToken, apiUrl, log, signal, receive }: SocketModeOptions): Promise<void> {
  const client = new SocketModeClient({
    appToken,
    autoReconnectEnabled: false,
    logger: silentLogger,
    clientOptions: clientOptions(apiUrl),
  });
  client.on("slack_event", ({ body, ack }: Envelope) => {
    receive(body)
      .then(() => ack())
      .catch((error: unknown) => log.warn(loggable(error), "A Slack event was left for Slack to send again."));
  });
  let timer: NodeJS.Timeout | undefined;
  let end = (): void => {};
  try {
    await new Promise<void>((resolve, reject) => {
      end = () => resolve();
      signal.addEventListener("abort", end);
      timer = setTimeout(() => reject(new DOMException("Slack sent no hello.", "TimeoutError")), helloTimeoutMs);
      client.once("connected", () => {
        clearTimeout(timer);
        client.once("disconnected", end);
        log.info({}, "Socket Mode is connected to Slack.");
      });
      client.start().catch(reject);
    });
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", end);
    void client.disconnect();
  }
}
