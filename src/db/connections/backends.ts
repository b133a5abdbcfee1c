import pg from "pg";
import type { Queryable } from "../query.js";

/** What identifies the server's end of a connection. */
export interface Backend {
  /** The comment that begins each of its statements. */
  tag: string;
  /** As the login gave it. A pooler makes one up, so a match proves that the backend serves this connection alone. */
  pid: number | null;
  ageMs: number;
}

/** Applies session settings unless a pooler shares the session. Gives a name for this run of the server. */
export async function greet(db: Queryable, pid: number | null, settings: Record<string, string>): Promise<string> {
  const { rows } = await db.query({
    text: `select date_part('epoch', pg_postmaster_start_time())::text as server,
      (select count(set_config(key, value, false)) from json_each_text($2) where pg_backend_pid() = $1)`,
    values: [pid, JSON.stringify(settings)],
  });
  return (rows as [{ server: string }])[0].server;
}

/** Runs as the role that logged in, since only that role may see and end its backends. */
async function overBackends<Row>(db: Queryable, backends: Backend[], select: string): Promise<Row[]> {
  const text = `set local role none;
    with own as (select * from pg_stat_activity where usename = session_user and datname = current_database()),
      given as (
        select * from json_to_recordset(${pg.escapeLiteral(JSON.stringify(backends))})
          as given (tag text, pid integer, "ageMs" float8)
      )
    ${select}`;
  const results = (await db.query({ text })) as unknown as { rows: Row[] }[];
  return results.at(-1)?.rows ?? [];
}

/**
 * The tags of the backends that are not at work: they never got their statement, have answered it, or wait for the
 * network. None is given by a server that does not track activity, or by a standby, which may be one of several.
 */
export async function findIdle(db: Queryable, backends: Backend[]): Promise<Set<string>> {
  const rows = await overBackends<{ tag: string }>(
    db,
    backends,
    `select tag from given where current_setting('track_activities')::boolean and not pg_is_in_recovery()
      and not exists (
        select from own
        where starts_with(query, tag) and state = 'active' and wait_event_type is distinct from 'Client'
      )`,
  );
  return new Set(rows.map(({ tag }) => tag));
}

/** Ends the backends of connections that have been given up. One that a pooler has taken back is not theirs. */
export async function endBackends(db: Queryable, backends: Backend[]): Promise<void> {
  await overBackends(
    db,
    backends,
    `select pg_terminate_backend(own.pid) from own, given where case
      when own.pid is distinct from given.pid then starts_with(query, tag) and state <> 'idle'
      when query <> '' then starts_with(query, tag)
      -- It has had no statement, so only its age tells it from a later process with the same id.
      else state = 'idle' and abs(1000 * date_part('epoch', now() - backend_start) - "ageMs") < 5000
    end`,
  );
}
