import { type Log, loggable } from "../core/log.js";
import { isBatchFault } from "../db/faults.js";
import { pruners, vacuumQueues } from "../db/maintenance.js";
import type { Queryable } from "../db/query.js";
import type { Stage } from "./stage.js";
import type { Hooks } from "./turn/capability.js";

/** So many refused rows in one round are more likely a refusal of them all. */
const maxRefusals = 10;

/** Prunes old events, lets each capability tidy up, then vacuums the queue tables. */
export function createMaintenance(db: Queryable, hooks: readonly Hooks[], log: Log): Stage {
  const prunes = pruners(db);
  let refusals = 0;
  const tryAgain = (error: unknown): boolean => {
    if (!isBatchFault(error)) throw error;
    log.warn(loggable(error), "An old row could not be pruned.");
    return ++refusals < maxRefusals;
  };
  return {
    async round() {
      let hasMore = false;
      for (const prune of prunes) hasMore = (await prune().catch(tryAgain)) || hasMore;
      if (hasMore) return "more";
      for (const { maintain } of hooks) await maintain?.().catch(tryAgain);
      refusals = 0;
      await vacuumQueues(db);
      return "idle";
    },
  };
}
