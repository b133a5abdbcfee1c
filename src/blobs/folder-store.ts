import { randomUUID } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { mkdir, rename, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import type { BlobStore } from "../core/blobs.js";

export function folderStore(root: string): BlobStore {
  return {
    async put(path, body) {
      const file = join(root, path);
      const partial = join(root, "incoming", randomUUID());
      for (const each of [file, partial]) await mkdir(dirname(each), { recursive: true });
      try {
        await pipeline(body, createWriteStream(partial, { flush: true }));
        await rename(partial, file);
      } catch (error) {
        await rm(partial, { force: true });
        throw error;
      }
    },

    async get(path, { range, signal } = {}) {
      const file = join(root, path);
      const sizeBytes = await sizeOf(file);
      return sizeBytes === null ? null : { sizeBytes, body: createReadStream(file, { ...range, signal }) };
    },

    async remove(path) {
      const file = join(root, path);
      if ((await sizeOf(file)) === null) return false;
      await rm(file, { force: true });
      return true;
    },
  };
}

/** A storage key can also name a folder, or a path through a file. Neither is an object. */
async function sizeOf(file: string): Promise<number | null> {
  try {
    const entry = await stat(file);
    return entry.isFile() ? entry.size : null;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENOTDIR") return null;
    throw error;
  }
}
