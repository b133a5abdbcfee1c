import type pg from "pg";
import type { BlobStore } from "../core/blobs.js";
import { type Log, loggable } from "../core/log.js";
import { emptyTrash, type Removal } from "../db/blobs.js";
import type { Stage } from "./stage.js";

/** Removes the bytes of deleted blobs. */
export function createTrash(pool: pg.Pool, store: BlobStore, log: Log): Stage {
  async function remove(path: string): Promise<Removal> {
    try {
      if (await store.remove(path)) return "removed";
      log.warn({}, "An erased file is not in this worker's storage. If it was uploaded, check the storage settings.");
      return "absent";
    } catch (error) {
      log.warn(loggable(error), "An erased file is still in storage. The worker will try again.");
      return "failed";
    }
  }
  return { round: async () => ((await emptyTrash(pool, remove)) ? "more" : "idle") };
}
