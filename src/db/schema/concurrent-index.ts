// CREATE INDEX CONCURRENTLY runs outside any transaction, where the callers of `migrate` cannot take turns.
// So a caller notes the time at which it begins, and the others stand back until the build's own lock shows.
import type pg from "pg";
import type { IndexStep } from "./migration-steps.js";
import { PROGRESS_TABLE } from "./progress.js";
import { liftTimeouts } from "./transaction.js";

export const claimBuild = `update ${PROGRESS_TABLE} set cursor = extract(epoch from clock_timestamp());`;

export type IndexState = "absent" | "building" | "invalid" | "valid";

// The server carries on with the build of a caller that was killed. Autovacuum, which has no role, gives way.
const STATE = `
  select case
    when i.indisvalid then 'valid'
    when extract(epoch from clock_timestamp()) - p.cursor::numeric between 0 and 2 or exists (
      select from pg_locks l join pg_stat_activity a using (pid)
      where l.relation = to_regclass($2) and l.mode = 'ShareUpdateExclusiveLock'
        and a.datname = current_database() and a.usesysid is not null
    ) then 'building'
    when not i.indisvalid then 'invalid'
    else 'absent'
  end as state
  from ${PROGRESS_TABLE} p left join pg_index i on i.indexrelid = to_regclass($1)`;

export async function readIndexState(client: pg.Client, { index, table }: IndexStep): Promise<IndexState> {
  return (await client.query<{ state: IndexState }>(STATE, [index, table])).rows[0]?.state ?? "absent";
}

/** A pooler makes up the process id that it announces, since the session behind it changes. */
async function ownsSession(client: pg.Client): Promise<boolean> {
  const { rows } = await client.query<{ pid: number }>("select pg_backend_pid() as pid");
  return "processID" in client && client.processID === rows[0]?.pid;
}

export async function buildIndex(client: pg.Client, { sql }: IndexStep): Promise<void> {
  // Only a session's setting reaches this statement, and behind a pooler that would pass to other clients.
  if (await ownsSession(client)) await client.query(liftTimeouts("session"));
  await client.query(sql.replace(/\bindex\b/i, "index concurrently")).catch((error: pg.DatabaseError) => {
    // Another caller was slow to begin, and has built it after all.
    if (error.code !== "42P07") throw error;
  });
}
