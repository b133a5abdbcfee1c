import { isStrayStorage, strayCause } from "../../actors/stray-storage.js";
import type { Capability } from "../../actors/turn/capability.js";
import type { BlobStorage } from "../../core/blobs.js";
import { YokeError } from "../../core/errors.js";
import type { MonologueEntry } from "../../core/monologue.js";
import type { BlobRecord } from "../../core/records.js";
import { call } from "../../db/call.js";
import { retryTransient } from "../../db/faults.js";

const isNotFound = (error: unknown): boolean => error instanceof YokeError && error.code === "YK404";
const hasFile = ({ body }: MonologueEntry): boolean => body.parts.some((part) => "blobId" in part);

/** An outage of storage is not a missing file. The step meets it when it reads the file, and waits it out. */
function isMissing(blobs: BlobStorage, blob: BlobRecord, signal: AbortSignal): Promise<boolean> {
  return blobs.read(blob, { signal }).then((bytes) => !bytes.destroy(), isNotFound);
}

/** Leaves a turn to other workers when one of its files is in the server's storage, and this worker has another. */
export default {
  start({ db, blobs, log }) {
    const isStray = isStrayStorage(db, blobs);
    return {
      async loadHistory({ entries, agent, signal, turn: { turnId, tenantId, definitionVersion } }) {
        if (!entries.some(hasFile) || !(await retryTransient(isStray, signal))) return;
        const blobIds = entries.flatMap(({ body }) =>
          body.parts.flatMap((part) => ("blobId" in part ? part.blobId : [])),
        );
        for (const blobId of new Set(blobIds.reverse())) {
          const [blob] = await retryTransient(() => call(db, "yoke.blob_get", { tenantId, blobId }), signal).catch(
            (error: unknown) => (isNotFound(error) ? [] : Promise.reject(error)),
          );
          if (!blob || !(await isMissing(blobs, blob, signal))) continue;
          log.warn({ turnId, blobId, storage: blobs.location }, `A turn was left to other workers. ${strayCause}`);
          const cause = `${strayCause} The turn needs the file ${blobId}.`;
          return [{ kind: "decline", cause, notice: agent.definition.failureNotice, definitionVersion }];
        }
      },
    };
  },
} satisfies Capability;
