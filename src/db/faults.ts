import { setTimeout as sleep } from "node:timers/promises";
import { isBug, YokeError } from "../core/errors.js";

const driverFailures = new WeakSet<object>();

/** The code with which PostgreSQL answered, if it did. */
export function sqlState(error: unknown): string | undefined {
  const { code, severity } = (error ?? {}) as { code?: string; severity?: string };
  return error instanceof YokeError || severity ? code : undefined;
}

/**
 * Notes that an error came out of the driver. Its failures are plain Errors with many wordings, so where they arose
 * is all that tells them from a fault in other code.
 */
export function fromDriver<Thrown>(error: Thrown): Thrown {
  if (error instanceof Error && !isBug(error)) driverFailures.add(error);
  return error;
}

/** The connection failed or was ended, so a write may or may not have committed. */
export function isConnectionFault(error: unknown): boolean {
  const state = sqlState(error);
  if (state === undefined) return driverFailures.has(error as object);
  // A FATAL or a PANIC ends the session, whatever its code.
  return /^(FATAL|PANIC)$/.test((error as { severity?: string }).severity ?? "") || /^(08|57P|28|3D|53300)/.test(state);
}

/** Says nothing about the statement itself: a lost connection, a deadlock, a lock timeout, a server short of room. */
export function isTransient(error: unknown): boolean {
  return isConnectionFault(error) || /^(40|53|55P03|25006|58030)/.test(sqlState(error) ?? "");
}

/** One item of a batch, or its size, may be the cause. Not so when the server is away, read-only or has a full disk. */
export function isBatchFault(error: unknown): boolean {
  const state = sqlState(error);
  return state !== undefined && !isConnectionFault(error) && !/^(25006|53100|58030)/.test(state);
}

/** Repeats a statement that is safe to repeat until it gets an answer, or the signal aborts. */
export async function retryTransient<Result>(
  attempt: () => Promise<Result>,
  signal: AbortSignal,
  isWorthRepeating = isTransient,
): Promise<Result> {
  for (let delayMs = 20; ; delayMs = Math.min(2 * delayMs, 500)) {
    try {
      return await attempt();
    } catch (error) {
      if (!isWorthRepeating(error)) throw error;
      signal.throwIfAborted();
      await sleep(delayMs);
    }
  }
}
