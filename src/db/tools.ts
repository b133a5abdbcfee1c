import pg from "pg";
import { inBatches } from "./batch-size.js";
import { call } from "./call.js";
import type { Queryable } from "./query.js";

/**
 * Runs a SQL tool and stores its result. Both statements travel as one message and form one transaction,
 * so a worker that freezes cannot leave it open. The timeout must be set outside the function to have any effect.
 */
export async function runSqlTool(db: Queryable, callId: string, fence: number, timeoutMs: number): Promise<void> {
  const statement = {
    text: `select set_config('statement_timeout', '${Math.ceil(timeoutMs)}', true);
           select yoke_private.sql_tool_run(${pg.escapeLiteral(callId)}, ${fence})`,
    // The server's own timeout cannot be heard over a connection that has gone silent.
    query_timeout: timeoutMs + 5000,
  };
  await db.query(statement);
}

/** Each call ends a batch of overdue approvals and external calls, and says whether there may be more. */
export function callExpirer(db: Queryable): () => Promise<boolean> {
  return inBatches(200, async (window) => (await call(db, "yoke_private.calls_expire", window)) === true);
}
