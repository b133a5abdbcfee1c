import { buffer } from "node:stream/consumers";
import { ModelError, YokeError } from "../../../core/errors.js";
import { loggable } from "../../../core/log.js";
import type { ModelRequest } from "../../../core/model.js";
import { call } from "../../../db/call.js";
import { retryTransient } from "../../../db/faults.js";
import type { TurnResources } from "../dependencies.js";
import type { TurnScope } from "../scope.js";

export type BlobReader = (scope: TurnScope) => ModelRequest["readBlob"];

/**
 * Storage refuses an object whose size is not the registered one, so a model that checks `sizeBytes` bounds its
 * memory.
 */
export function blobReader({ db, blobs, log }: Pick<TurnResources, "db" | "blobs" | "log">): BlobReader {
  return ({ turn: { tenantId, failures }, agent, signal }) =>
    async (blobId) => {
      const isLastAttempt = failures + 1 >= agent.definition.maxAttempts;
      const lookUp = () => call(db, "yoke.blob_get", { tenantId, blobId });
      const [blob] = await retryTransient(lookUp, signal).catch((error: unknown) => {
        if (error instanceof YokeError) return [];
        throw error;
      });
      if (!blob) return null;
      const { mimeType, sizeBytes, filename, width, height } = blob;
      const bytes = async (): Promise<Uint8Array> => {
        try {
          return await buffer(await blobs.read(blob, { signal }));
        } catch (error) {
          if (!signal.aborted)
            log.warn({ blobId, ...loggable(error) }, "An attachment could not be read from storage.");
          // An outage is waited out, but one that outlasts the retries must not keep the agent from answering at all.
          if (error instanceof YokeError || isLastAttempt) throw error;
          throw new ModelError("transient", "An attachment could not be read from storage", { cause: error });
        }
      };
      return { mimeType, sizeBytes, filename, width, height, bytes };
    };
}
