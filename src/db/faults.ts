import { setTimeout as sleep } from "node:timers/promises";
import { YokeError } from "../core/errors.js";

function sqlState(error: unknown): string | undefined {
  const { code, severity } = error as { code?: string; severity?: string };
  return error instanceof YokeError || severity ? code : undefined;
}

/** The connection failed or was ended, so a write may or may not have committed. */
export function isConnectionFault(error: unknown): boolean {
  const state = sqlState(error);
  // A FATAL error ends the session, whatever its code.
  return (
    state === undefined || (error as { severity?: string }).severity === "FATAL" || /^(08|57P|28|3D|53300)/.test(state)
  );
}

/** Says nothing about the statement itself: a lost connection, a deadlock, a lock timeout, a server short of room. */
export function isTransient(error: unknown): boolean {
  return isConnectionFault(error) || /^(40|53|55P03|25006)/.test(sqlState(error) ?? "");
}

/** Repeats a statement that is safe to repeat until it gets an answer, or the signal aborts. */
export async function retryTransient<Result>(attempt: () => Promise<Result>, signal: AbortSignal): Promise<Result> {
  for (let delayMs = 20; ; delayMs = Math.min(2 * delayMs, 500)) {
    try {
      return await attempt();
    } catch (error) {
      if (!isTransient(error)) throw error;
      signal.throwIfAborted();
      await sleep(delayMs);
    }
  }
}
