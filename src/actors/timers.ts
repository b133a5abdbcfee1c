import type { Queryable } from "../db/query.js";
import { fireSchedules } from "../db/schedules.js";
import type { Stage } from "./stage.js";

/** Gives agents the prompts of their due timers. */
export function createTimers(db: Queryable): Stage {
  return { round: async () => ((await fireSchedules(db)) ? "more" : "idle") };
}
