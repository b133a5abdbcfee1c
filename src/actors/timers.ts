import type { Queryable } from "../db/query.js";
import { scheduleFirer } from "../db/schedules.js";
import type { Stage } from "./stage.js";

/** Gives agents the prompts of their due timers. */
export function createTimers(db: Queryable): Stage {
  const fire = scheduleFirer(db);
  return { round: async () => ((await fire()) ? "more" : "idle") };
}
