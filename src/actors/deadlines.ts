import type { Queryable } from "../db/query.js";
import { expireCalls } from "../db/tools.js";
import type { Stage } from "./stage.js";

/** Ends the approvals and external tool calls that nobody answered in time. */
export function createDeadlines(db: Queryable): Stage {
  return { round: async () => ((await expireCalls(db)) ? "more" : "idle") };
}
