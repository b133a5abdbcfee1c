import type pg from "pg";
import { query } from "./query.js";

const batchSize = 20;

/**
 * Offers a batch of the trash to `remove`, which gives back the paths that it could not remove: they are put off for a
 * minute. The rows stay locked meanwhile, so that none of the keys can be registered again. True if there may be more.
 */
export async function emptyTrash(pool: pg.Pool, remove: (paths: string[]) => Promise<string[]>): Promise<boolean> {
  const client = await pool.connect();
  try {
    await client.query("begin");
    const taken = await query<{ path: string }>(
      client,
      `delete from yoke_private.blob_trash where path = any (array(
         select path from yoke_private.blob_trash where due_at <= now() order by due_at limit $1 for update skip locked
       )) returning path`,
      [batchSize],
    );
    const left = await remove(taken.map(({ path }) => path));
    await query(
      client,
      "insert into yoke_private.blob_trash (path, due_at) select unnest($1::text[]), clock_timestamp() + interval '1 minute'",
      [left],
    );
    await client.query("commit");
    client.release();
    return taken.length === batchSize;
  } catch (error) {
    client.release(true);
    throw error;
  }
}
