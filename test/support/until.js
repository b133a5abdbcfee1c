import { setTimeout as sleep } from "node:timers/promises";

/** Polls until `condition` gives a truthy value, and returns that value. */
export async function until(condition, { timeoutMs = 30_000, intervalMs = 20 } = {}) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const value = await condition();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`Still not true after ${timeoutMs} ms: ${condition}`);
    await sleep(intervalMs);
  }
}
