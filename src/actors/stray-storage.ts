import type { BlobStorage } from "../core/blobs.js";
import { call } from "../db/call.js";
import type { Queryable } from "../db/query.js";

/** Tenants can read this, so it names neither place. */
export const strayCause = "The worker's blob storage is not the server's: give both the same folder or bucket.";

/** Tells whether a server has said that it keeps files in another storage than this one. */
export function isStrayStorage(db: Queryable, blobs: BlobStorage): () => Promise<boolean> {
  let ownId: string | null = null;
  return async () => {
    const serversId = await call(db, "yoke_private.blob_storage_id");
    if (serversId === null || serversId === ownId) return false;
    try {
      ownId = await blobs.readId();
    } catch {
      // Storage that is down may well be the right one.
      return false;
    }
    return ownId !== serversId;
  };
}
