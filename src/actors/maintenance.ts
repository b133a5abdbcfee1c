import { pruneDrafts } from "../db/drafts.js";
import { pruneStream, vacuumQueues } from "../db/maintenance.js";
import type { Queryable } from "../db/query.js";
import type { Stage } from "./stage.js";

/** Prunes old events and drafts, then vacuums the queue tables. */
export function createMaintenance(db: Queryable): Stage {
  return {
    async round() {
      if (await pruneStream(db)) return "more";
      await pruneDrafts(db);
      await vacuumQueues(db);
      return "idle";
    },
  };
}
