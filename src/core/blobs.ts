import type { Readable } from "node:stream";
import type { BlobRecord } from "./records.js";

/** Both ends are included, as in HTTP. */
export interface ByteRange {
  start: number;
  end: number;
}

export interface StoredObject {
  /** Of the whole object, whatever the range. */
  sizeBytes: number;
  body: Readable;
}

/** The store could not be read or written just now. */
export class StorageError extends Error {
  override readonly name = "StorageError";
  readonly code: unknown;

  constructor(cause: Error & { code?: unknown }) {
    super(cause.message, { cause });
    this.code = cause.code ?? cause.name;
  }
}

/** Where bytes are kept. It knows nothing of tenants. */
export interface BlobStore {
  /** Stores all of `body` or, if that fails, nothing. */
  put(path: string, body: AsyncIterable<Uint8Array>): Promise<void>;
  /** Null if there is no such object. */
  get(path: string, options?: ReadOptions): Promise<StoredObject | null>;
  /** False if there is no such object. */
  remove(path: string): Promise<boolean>;
}

export interface ReadOptions {
  range?: ByteRange;
  signal?: AbortSignal;
}

export interface Upload {
  tenantId: string;
  mimeType: string;
  filename?: string | null;
  /** The size that the sender declared, so that an upload over the limit is refused unread. */
  declaredBytes?: number;
  body: AsyncIterable<Uint8Array>;
}

/** What `blobs.register` takes. */
export type Uploaded = Pick<
  BlobRecord,
  "mimeType" | "sizeBytes" | "sha256" | "storageKey" | "filename" | "width" | "height"
>;

/** Tenants' files, in a store. */
export interface BlobStorage {
  readonly store: BlobStore;
  readonly maxUploadBytes: number;
  /** The folder and its host, or the bucket and its endpoint. */
  readonly location: string;
  /** The id that a server has left in the storage, if any. */
  readId(): Promise<string | null>;
  /** The same, after leaving one if there is none. */
  ensureId(): Promise<string | null>;
  /** Streams the bytes to the store, then calls `register`. If either fails, no bytes stay. Too many are YK413. */
  upload<Result>(upload: Upload, register: (uploaded: Uploaded) => Promise<Result>): Promise<Result>;
  /** Fails with YK404 if the bytes were never uploaded, and with YK409 if they are not of the registered size. */
  read(blob: Pick<BlobRecord, "tenantId" | "storageKey" | "sizeBytes">, options?: ReadOptions): Promise<Readable>;
}
