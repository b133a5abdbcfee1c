import type pg from "pg";
import { takeTurn } from "./migration-script.js";
import { block } from "./step-sql.js";

/** Lifts the role's time limits, in the transaction or in the session. Older servers lack some of them. */
export const liftTimeouts = (scope: "transaction" | "session") => `
select set_config(name, '0', ${scope === "transaction"}) from unnest(array[
  'statement_timeout', 'lock_timeout', 'transaction_timeout', 'idle_in_transaction_session_timeout'
]) name where current_setting(name, true) is not null;`;

/** Runs `use` in a transaction that is rolled back, unless `use` commits it. */
export async function inTransaction<T>(client: pg.Client, use: () => Promise<T>): Promise<T> {
  try {
    // Whatever the role's defaults, a caller that waited its turn must see what the one before it applied.
    await client.query(
      `begin isolation level read committed; set local statement_timeout = 0; ${liftTimeouts("transaction")}`,
    );
    return await use();
  } finally {
    // If the connection is lost, the first error says so.
    await client.query("rollback").catch(() => {});
  }
}

/** The same, while no other caller of `migrate` is in such a transaction. */
export function exclusively<T>(client: pg.Client, use: () => Promise<T>): Promise<T> {
  return inTransaction(client, async () => {
    await client.query(block(takeTurn));
    return use();
  });
}

/** Sends the work with its commit, so that no lock is held while the server waits for this process. */
export async function commit(client: pg.Client, sql: string): Promise<void> {
  // The chained transaction is empty, and is there for `inTransaction` to end.
  await client.query(`${sql} commit and chain`);
}
