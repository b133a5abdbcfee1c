import { StorageError } from "../core/blobs.js";
import { isBug } from "../core/errors.js";

/** Marks what a store threw as an outage of storage, unless it is a bug or an abort. */
export function rethrowFromStore(error: unknown): never {
  throw error instanceof Error && !isBug(error) && error.name !== "AbortError" ? new StorageError(error) : error;
}
