import pg from "pg";
import type { Json } from "../core/body.js";
import { parseJson } from "../core/json.js";
import { jsonb, type Queryable } from "./query.js";
import type { BoundHook } from "./turns.js";

/** `handler` is the function that ran. An `error` comes with its SQLSTATE. */
export type HookAnswer = { handler: string; result?: Json; error?: string; code?: string };

/**
 * Runs a SQL hook, or gives null if it has been dropped. As for a SQL tool, the timeout and the call travel as one
 * message, so a worker that freezes cannot leave the transaction open.
 */
export async function runSqlHook(
  db: Queryable,
  { agent, kind }: BoundHook,
  context: object,
  timeoutMs: number,
): Promise<HookAnswer | null> {
  const args = [agent, kind, jsonb(context)].map((value) => pg.escapeLiteral(value)).join(", ");
  const statement = {
    text: `select set_config('statement_timeout', '${Math.ceil(timeoutMs)}', true);
           select yoke_private.hook_run(${args})::text as answer`,
    query_timeout: timeoutMs + 5000,
  };
  // pg gives one result for each statement.
  const results = (await db.query(statement)) as unknown as { rows: { answer: string | null }[] }[];
  return parseJson(results[1]?.rows[0]?.answer ?? "null") as HookAnswer | null;
}
