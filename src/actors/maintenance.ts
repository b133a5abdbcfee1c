import { pruneStream, vacuumQueues } from "../db/maintenance.js";
import type { Queryable } from "../db/query.js";
import type { Stage } from "./stage.js";
import type { Hooks } from "./turn/capability.js";

/** Prunes old events, lets each capability tidy up, then vacuums the queue tables. */
export function createMaintenance(db: Queryable, hooks: readonly Hooks[]): Stage {
  return {
    async round() {
      if (await pruneStream(db)) return "more";
      for (const { maintain } of hooks) await maintain?.();
      await vacuumQueues(db);
      return "idle";
    },
  };
}
