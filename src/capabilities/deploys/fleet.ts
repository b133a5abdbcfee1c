import { call } from "../../db/call.js";
import { retryTransient } from "../../db/faults.js";
import type { Queryable } from "../../db/query.js";

/** A new worker takes as long to be noticed as a heartbeat does. */
const freshForMs = 500;

/** Tells whether the config file of any running worker has an agent. A yes is never taken from memory. */
export function agentsInFiles(db: Queryable, workerGone: AbortSignal): (name: string) => Promise<boolean> {
  let latest: { at: number; agents: Promise<unknown> } | undefined;

  async function has(name: string, maxAgeMs: number): Promise<boolean> {
    if (!latest || performance.now() - latest.at >= maxAgeMs) {
      const agents = retryTransient(() => call(db, "yoke_private.recorded_settings"), workerGone);
      latest = { at: performance.now(), agents };
    }
    return Object.hasOwn((await latest.agents) as object, name);
  }

  return async (name) => (await has(name, freshForMs)) && has(name, 0);
}
