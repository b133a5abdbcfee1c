import type { Queryable } from "../db/query.js";
import { callExpirer } from "../db/tools.js";
import type { Stage } from "./stage.js";

/** Ends the approvals and external tool calls that nobody answered in time. */
export function createDeadlines(db: Queryable): Stage {
  const expire = callExpirer(db);
  return { round: async () => ((await expire()) ? "more" : "idle") };
}
