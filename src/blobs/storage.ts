import { hostname } from "node:os";
import type { BlobStorage } from "../core/blobs.js";
import { YokeError } from "../core/errors.js";
import type { Environment } from "../core/settings.js";
import { rethrowFromStore } from "./failure.js";
import { folderStore } from "./folder-store.js";
import { blobPath } from "./path.js";
import { ensureStorageId, readStorageId } from "./storage-id.js";
import { readStorageSettings } from "./storage-settings.js";
import { storeUpload } from "./upload.js";

/** The storage that the environment names. Only S3's users pay for loading its SDK. */
export async function openBlobStorage(env: Environment = process.env): Promise<BlobStorage> {
  const { bucket, endpoint, folder, maxUploadBytes } = readStorageSettings(env);
  const store = bucket ? (await import("./s3-store.js")).s3Store(bucket, endpoint, env) : folderStore(folder);
  return {
    store,
    maxUploadBytes,
    location: bucket ? `${endpoint ?? "s3:/"}/${bucket}` : `${hostname()}:${folder}`,
    readId: () => readStorageId(store),
    ensureId: () => ensureStorageId(store),
    upload: (upload, register) => storeUpload(store, maxUploadBytes, upload, register),
    async read({ tenantId, storageKey, sizeBytes }, options) {
      const object = await store.get(blobPath(tenantId, storageKey), options).catch(rethrowFromStore);
      if (!object) throw new YokeError("YK404", "the blob is registered, but its bytes are not in storage");
      // A stream that fails before anyone reads it, or that nobody reads, must not end the process.
      object.body.on("error", () => {});
      if (object.sizeBytes === sizeBytes) return object.body;
      object.body.destroy();
      throw new YokeError("YK409", `the blob is registered with ${sizeBytes} bytes, but has ${object.sizeBytes}`);
    },
  };
}
