import type { JsonObject } from "../core/body.js";
import type { BlobRecord } from "../core/records.js";
import type { Kernel } from "./kernel.js";

type Described = "mimeType" | "sizeBytes" | "sha256" | "storageKey";
type Optional = "filename" | "width" | "height" | "durationMs" | "uploaderActorId";

export type BlobInput = Pick<BlobRecord, Described> & Partial<Pick<BlobRecord, Optional>> & { metadata?: JsonObject };

export class Blobs {
  readonly #kernel: Kernel;

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  async get(blobId: string): Promise<BlobRecord> {
    return this.#kernel.one("blob_get", { blobId });
  }

  /** Where the bytes of a storage key belong, in the bucket or the storage folder. */
  async path(storageKey: string): Promise<string> {
    return (await this.#kernel.one("blob_path", { storageKey })) as string;
  }

  /** Records a file whose bytes you upload yourself. */
  async register(blob: BlobInput): Promise<BlobRecord> {
    const { mimeType, sizeBytes, sha256, storageKey, filename, width, height, durationMs, uploaderActorId } = blob;
    return this.#kernel.one("blob_register", {
      ...{ mimeType, sizeBytes, sha256, storageKey, filename, width, height, durationMs, uploaderActorId },
      metadata: blob.metadata,
    });
  }
}
