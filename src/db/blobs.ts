import type pg from "pg";
import { query } from "./query.js";

const batchSize = 20;

export type Removal = "removed" | "absent" | "failed";

/**
 * Offers a batch of the trash to `remove`. A path that failed is put off for a minute. One that is absent may be in
 * another worker's storage, so it is offered ever more rarely for 30 days. The rows stay locked meanwhile, so that none
 * of the keys can be registered again. True if there may be more.
 */
export async function emptyTrash(pool: pg.Pool, remove: (path: string) => Promise<Removal>): Promise<boolean> {
  const client = await pool.connect();
  try {
    await client.query("begin");
    const taken = await query<{ path: string }>(
      client,
      `select path from yoke_private.blob_trash where due_at <= yoke_private.now()
       order by due_at limit $1 for update skip locked`,
      [batchSize],
    );
    const paths = taken.map(({ path }) => path);
    await query(
      client,
      `merge into yoke_private.blob_trash t using unnest($1::text[], $2::text[]) r (path, removal) on t.path = r.path
       when matched and (
         r.removal = 'removed' or r.removal = 'absent' and t.trashed_at < yoke_private.now() - interval '30 days'
       ) then delete
       when matched then update set due_at = yoke_private.clock()
         + greatest(
           interval '1 minute', case r.removal when 'absent' then (yoke_private.now() - t.trashed_at) / 10 end
         )`,
      [paths, await Promise.all(paths.map((path) => remove(path)))],
    );
    await client.query("commit");
    client.release();
    return taken.length === batchSize;
  } catch (error) {
    client.release(true);
    throw error;
  }
}
