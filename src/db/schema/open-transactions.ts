import { setTimeout as sleep } from "node:timers/promises";
import type pg from "pg";
import { inTransaction } from "./transaction.js";

interface OpenTransaction {
  id: string;
  owner: string;
}

// pg_stat_activity hides the transactions of other roles, and pg_locks does not. Autovacuum has no role.
const OPEN_TRANSACTIONS = `
  select distinct l.virtualtransaction as id,
    format('process %s (%s)', a.pid, concat_ws(', ', 'role ' || a.usename, nullif(a.application_name, ''))) as owner
  from pg_locks l join pg_stat_activity a using (pid)
  where a.datname = current_database() and a.pid <> pg_backend_pid() and a.usesysid is not null and l.granted
    and case when $1::text[] is null then l.locktype = 'virtualxid'
      else l.mode <> 'SIReadLock' and l.relation in (select to_regclass(name) from unnest($1) name) end
  union all
  select transaction::text, format('prepared transaction %L', gid) from pg_prepared_xacts
  where database = current_database() and $1 is null`;

/**
 * Returns when the transactions that are open in this database now have ended: all of them, or those that use one of
 * `relations`. It holds no lock and no transaction meanwhile, so nothing waits for it.
 */
export async function awaitOpenTransactions(
  client: pg.Client,
  relations: string[] | null,
  setStatus: (status: string) => void,
): Promise<void> {
  const list = () =>
    inTransaction(client, async () => (await client.query<OpenTransaction>(OPEN_TRANSACTIONS, [relations])).rows);
  let open = await list();
  for (let delayMs = 5; open.length > 0; delayMs = Math.min(2 * delayMs, 250)) {
    const others = open.length > 1 ? `, and ${open.length - 1} more` : "";
    setStatus(`waiting for an open transaction to end: ${open[0]?.owner}${others}`);
    await sleep(delayMs);
    const stillOpen = new Set((await list()).map(({ id }) => id));
    open = open.filter(({ id }) => stillOpen.has(id));
  }
}
