import { randomUUID } from "node:crypto";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import type { BlobStore } from "../core/blobs.js";

/** Beside the tenants' folders, whose names are hexadecimal, so that a policy for those covers it. */
const path = "tenants/storage-id";
const idBytes = 36;

/** Two processes share a storage if they read the same id in it, by whatever path or endpoint they reach it. */
export async function readStorageId(store: BlobStore): Promise<string | null> {
  const object = await store.get(path, { range: { start: 0, end: idBytes - 1 }, signal: AbortSignal.timeout(5000) });
  return object && text(object.body);
}

export async function ensureStorageId(store: BlobStore): Promise<string | null> {
  const id = await readStorageId(store);
  if (id !== null) return id;
  await store.put(path, Readable.from([Buffer.from(randomUUID())]));
  // Another server may have written one too.
  return readStorageId(store);
}
