import type { Readable } from "node:stream";
import { UnavailableError } from "../../../core/attachments.js";
import { ModelError, messageOf, YokeError } from "../../../core/errors.js";
import { loggable } from "../../../core/log.js";
import type { BlobContent } from "../../../core/model.js";
import { call } from "../../../db/call.js";
import { retryTransient } from "../../../db/faults.js";
import type { TurnResources } from "../dependencies.js";
import type { TurnScope } from "../scope.js";
import { isLastAttempt } from "../setback.js";

export type StoredBlob = Omit<BlobContent, "converted">;
export type BlobReader = (scope: TurnScope) => (blobId: string) => Promise<StoredBlob | null>;

/**
 * Storage refuses an object whose size is not the registered one, so a model that checks `sizeBytes` bounds its
 * memory.
 */
export function blobReader({ db, blobs, log }: Pick<TurnResources, "db" | "blobs" | "log">): BlobReader {
  return ({ turn, agent, signal }) =>
    async (blobId) => {
      const { tenantId } = turn;
      const lookUp = () => call(db, "yoke.blob_get", { tenantId, blobId });
      const [blob] = await retryTransient(lookUp, signal).catch((error: unknown) => {
        if (error instanceof YokeError) return [];
        throw error;
      });
      if (!blob) return null;
      const { mimeType, sizeBytes, filename, width, height } = blob;
      const bytes = async (): Promise<Uint8Array> => {
        try {
          return await collect(await blobs.read(blob, { signal }), sizeBytes);
        } catch (error) {
          if (!signal.aborted)
            log.warn({ blobId, ...loggable(error) }, "An attachment could not be read from storage.");
          // An outage is waited out, but one that outlasts the retries must not keep the agent from answering at all.
          if (error instanceof YokeError || isLastAttempt(turn, agent.definition))
            throw new UnavailableError(messageOf(error), { cause: error });
          throw new ModelError("transient", "An attachment could not be read from storage", { cause: error });
        }
      };
      return { mimeType, sizeBytes, filename, width, height, bytes };
    };
}

/** Holds the file once, where gathering its chunks and joining them would hold it twice. */
async function collect(body: Readable, sizeBytes: number): Promise<Uint8Array> {
  const bytes = Buffer.alloc(sizeBytes);
  let filled = 0;
  for await (const chunk of body as AsyncIterable<Uint8Array>) {
    bytes.set(chunk, filled);
    filled += chunk.length;
  }
  if (filled < sizeBytes) throw new Error(`Storage gave ${filled} of ${sizeBytes} bytes`);
  return bytes;
}
