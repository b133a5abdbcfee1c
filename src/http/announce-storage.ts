import type { BlobStorage } from "../core/blobs.js";
import { type Log, loggable } from "../core/log.js";
import { call } from "../db/call.js";
import type { Queryable } from "../db/query.js";

const repeatAfterMs = 10_000;

/** The same storage, which tells the workers its id when the server starts and before an upload is registered. */
export function announcingStorage(blobs: BlobStorage, db: Queryable, log: Log): BlobStorage {
  const announce = async (id: Promise<string | null>): Promise<void> =>
    call(db, "yoke.blob_announce_storage", { marker: await id });
  // Storage that is down as the server starts is reported by the first request that needs it.
  let latest = announce(blobs.readId()).catch(() => {});
  let dueAt = 0;

  function announceIfDue(): Promise<void> {
    if (performance.now() < dueAt) return latest;
    dueAt = performance.now() + repeatAfterMs;
    latest = latest
      .then(() => announce(blobs.ensureId()))
      .catch((error: unknown) => log.warn(loggable(error), "The workers could not be told where files are stored."));
    return latest;
  }

  return {
    ...blobs,
    upload: (upload, register) => blobs.upload(upload, (uploaded) => announceIfDue().then(() => register(uploaded))),
  };
}
