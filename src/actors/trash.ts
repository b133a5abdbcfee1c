import type pg from "pg";
import type { BlobStorage } from "../core/blobs.js";
import { type Log, loggable } from "../core/log.js";
import { emptyTrash, type Removal } from "../db/blobs.js";
import type { Queryable } from "../db/query.js";
import type { Stage } from "./stage.js";
import { isStrayStorage, strayCause } from "./stray-storage.js";

export interface TrashDependencies {
  db: Queryable;
  /** Holds a transaction while storage works. */
  toolPool: pg.Pool;
  blobs: BlobStorage;
  profile: string;
  log: Log;
}

/** Removes the bytes of deleted blobs. */
export function createTrash({ db, toolPool, blobs, profile, log }: TrashDependencies): Stage {
  const checkStray = isStrayStorage(db, blobs);

  async function remove(path: string, isStray: boolean): Promise<Removal> {
    try {
      if (await blobs.store.remove(path)) return "removed";
      const why = isStray ? strayCause : "If it was uploaded, check the storage settings.";
      log.warn({ storage: blobs.location }, `An erased file is not in this worker's storage. ${why}`);
      return isStray ? "elsewhere" : "absent";
    } catch (error) {
      log.warn(loggable(error), "An erased file is still in storage. The worker will try again.");
      return "failed";
    }
  }

  return {
    async round() {
      const isStray = await checkStray();
      return (await emptyTrash(toolPool, (path) => remove(path, isStray), profile)) ? "more" : "idle";
    },
  };
}
