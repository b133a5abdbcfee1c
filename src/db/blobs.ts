import type pg from "pg";
import { query } from "./query.js";

const batchSize = 20;

/** `elsewhere` is `absent` from a worker whose storage is known not to be the server's. */
export type Removal = "removed" | "absent" | "elsewhere" | "failed";

/**
 * Offers a batch of the trash to `remove`. A path that failed is put off for a minute. One that is absent may be in
 * another worker's storage, so it is offered ever more rarely for 30 days. One that is elsewhere stays due, for workers
 * of other profiles. The rows stay locked meanwhile, so that none of the keys can be registered again. True if there
 * may be more.
 */
export async function emptyTrash(
  pool: pg.Pool,
  remove: (path: string) => Promise<Removal>,
  profile = "",
): Promise<boolean> {
  const client = await pool.connect();
  try {
    await client.query("begin");
    const taken = await query<{ path: string }>(
      client,
      `select path from yoke_private.blob_trash where due_at <= yoke_private.now() and $2 <> all (passed_by)
       order by due_at limit $1 for update skip locked`,
      [batchSize, profile],
    );
    const paths = taken.map(({ path }) => path);
    await query(
      client,
      `merge into yoke_private.blob_trash t using unnest($1::text[], $2::text[]) r (path, removal) on t.path = r.path
       when matched and (
         r.removal = 'removed' or r.removal = 'absent' and t.trashed_at < yoke_private.now() - interval '30 days'
       ) then delete
       when matched and r.removal = 'elsewhere' then update set outcome = r.removal, passed_by = passed_by || $3::text
       when matched then update set outcome = r.removal, due_at = yoke_private.clock()
         + greatest(
           interval '1 minute', case r.removal when 'absent' then (yoke_private.now() - t.trashed_at) / 10 end
         )`,
      [paths, await Promise.all(paths.map((path) => remove(path))), profile],
    );
    await client.query("commit");
    client.release();
    return taken.length === batchSize;
  } catch (error) {
    client.release(true);
    throw error;
  }
}
