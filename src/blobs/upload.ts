import { createHash, randomUUID } from "node:crypto";
import { fileTypeFromBuffer } from "file-type";
import { imageMeta } from "image-meta";
import type { BlobStore, Upload, Uploaded } from "../core/blobs.js";
import { YokeError } from "../core/errors.js";
import { rethrowFromStore } from "./failure.js";
import { blobPath } from "./path.js";

/** A JPEG states its size only after its thumbnails and colour profile. */
const headBytes = 2 ** 20;
const measuredTypes = new Set(["png", "apng", "jpg", "gif", "webp", "bmp"]);

export async function storeUpload<Result>(
  store: BlobStore,
  maxBytes: number,
  { tenantId, mimeType, filename = null, declaredBytes = 0, body }: Upload,
  register: (uploaded: Uploaded) => Promise<Result>,
): Promise<Result> {
  const checkSize = (bytes: number): void => {
    if (bytes > maxBytes) throw new YokeError("YK413", `the file is larger than the limit of ${maxBytes} bytes`);
  };
  checkSize(declaredBytes);

  const hash = createHash("sha256");
  const head: Uint8Array[] = [];
  let sizeBytes = 0;
  let bodyError: unknown;
  async function* measured(): AsyncGenerator<Uint8Array> {
    try {
      for await (const chunk of body) {
        if (sizeBytes < headBytes) head.push(chunk.subarray(0, headBytes - sizeBytes));
        sizeBytes += chunk.length;
        checkSize(sizeBytes);
        hash.update(chunk);
        yield chunk;
      }
    } catch (error) {
      bodyError = error;
      throw error;
    }
  }

  const storageKey = randomUUID();
  const path = blobPath(tenantId, storageKey);
  await store
    .put(path, measured())
    .catch((error) => (error === bodyError ? Promise.reject(error) : rethrowFromStore(error)));
  try {
    const size = await dimensions(Buffer.concat(head)).catch(() => null);
    const { width = null, height = null } = size ?? {};
    return await register({ mimeType, sizeBytes, sha256: hash.digest("hex"), storageKey, filename, width, height });
  } catch (error) {
    await store.remove(path).catch(() => {});
    throw error;
  }
}

/** As displayed: a camera stores an upright photo on its side, with a tag that says so. */
async function dimensions(head: Buffer): Promise<{ width: number; height: number } | null> {
  if (!measuredTypes.has((await fileTypeFromBuffer(head))?.ext ?? "")) return null;
  const { width = 0, height = 0, orientation = 1 } = imageMeta(head);
  if (Math.min(width, height) < 1 || Math.max(width, height) >= 2 ** 31) return null;
  return orientation >= 5 ? { width: height, height: width } : { width, height };
}
