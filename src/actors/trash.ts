import type pg from "pg";
import type { BlobStore } from "../core/blobs.js";
import { type Log, loggable } from "../core/log.js";
import { emptyTrash } from "../db/blobs.js";
import type { Stage } from "./stage.js";

/** Removes the bytes of deleted blobs. */
export function createTrash(pool: pg.Pool, store: BlobStore, log: Log): Stage {
  async function remove(paths: string[]): Promise<string[]> {
    const results = await Promise.allSettled(paths.map((path) => store.remove(path)));
    const failure = results.find((result) => result.status === "rejected");
    if (failure) log.warn(loggable(failure.reason), "An erased file is still in storage. The worker will try again.");
    return paths.filter((_, index) => results[index]?.status === "rejected");
  }
  return { round: async () => ((await emptyTrash(pool, remove)) ? "more" : "idle") };
}
