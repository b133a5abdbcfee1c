import type { TurnResources } from "../../actors/turn/dependencies.js";
import type { TurnScope } from "../../actors/turn/scope.js";
import { blobReader, type StoredBlob } from "../../actors/turn/step/read-blob.js";
import { UnavailableError } from "../../core/attachments.js";
import type { ConvertedBlob, ModelRequest } from "../../core/model.js";
import { call } from "../../db/call.js";
import { retryTransient } from "../../db/faults.js";
import { type Conversion, limits, megabytes } from "./conversion.js";
import type { ConverterPool } from "./converter-pool.js";

/** Storage that has gone silent must not keep a converter from other files. */
const readTimeoutMs = 60_000;
/** A request takes only so many files, and the others are let go. */
const mostHeldBytes = 60_000_000;

/** Gives a step its `readBlob`. Conversions are kept in the database alone, so that no copy outlasts an erasure. */
export function convertingReader(worker: TurnResources): (scope: TurnScope) => ModelRequest["readBlob"] {
  const { db, log, workerGone } = worker;
  const storedReader = blobReader(worker);
  let pool: Promise<ConverterPool> | undefined;

  async function kept({ turn: { tenantId }, signal }: TurnScope, blobId: string): Promise<Conversion | undefined> {
    const [row] = await retryTransient(() => call(db, "yoke_private.conversion_get", { tenantId, blobId }), signal);
    return row && Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null));
  }

  async function readInTime(scope: TurnScope, blobId: string): Promise<Uint8Array> {
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), readTimeoutMs);
    try {
      const blob = await storedReader({ ...scope, signal: AbortSignal.any([scope.signal, late.signal]) })(blobId);
      if (!blob) throw new UnavailableError("The file has been erased");
      return await blob.bytes();
    } finally {
      clearTimeout(timer);
    }
  }

  async function convert(scope: TurnScope, blobId: string): Promise<Conversion> {
    const { turn, signal } = scope;
    const { tenantId } = turn;
    pool ??= import("./converter-pool.js").then(({ ConverterPool }) => new ConverterPool(workerGone));
    return (await pool).use(tenantId, signal, async (converter) => {
      // Another turn may have converted it while this one waited.
      const meanwhile = await kept(scope, blobId);
      if (meanwhile) return meanwhile;
      const { doubt, isClipped: _, ...made } = await converter.convert(await readInTime(scope, blobId), signal);
      if (doubt) log.warn({ blobId, reason: made.note }, "An attachment could not be converted.");
      if (doubt === "package") return made;
      const row = { tenantId, blobId, isFinal: doubt === undefined, ...made };
      await retryTransient(() => call(db, "yoke_private.conversion_put", row), signal);
      // If two workers converted it at once, both go on with the result that was stored.
      return (await kept(scope, blobId)) ?? made;
    });
  }

  async function converted(scope: TurnScope, blobId: string, blob: StoredBlob): Promise<ConvertedBlob> {
    if (blob.sizeBytes > limits.fileBytes) return { note: `it is larger than ${megabytes(limits.fileBytes)}` };
    const { mediaType, data, ...words } = (await kept(scope, blobId)) ?? (await convert(scope, blobId));
    if (mediaType === undefined) return words;
    const { sizeBytes, bytes } = data ? { sizeBytes: data.length, bytes: async () => data } : blob;
    return { ...words, file: { mediaType, sizeBytes, bytes } };
  }

  return (scope) => async (blobId) => {
    const blob = await storedReader(scope)(blobId);
    if (!blob) return null;
    // Before a converter is taken, which must not be held by a turn that waits for memory.
    let room: Promise<void> | undefined;
    const inRoom = <Result>(read: () => Promise<Result>): Promise<Result> => {
      room ??= makeRoom(scope, blob);
      return room.then(read);
    };
    return { ...blob, bytes: () => inRoom(blob.bytes), converted: () => inRoom(() => converted(scope, blobId, blob)) };
  };
}

/** A file is held as bytes, as base64, and in a request's text. */
function makeRoom({ memory, signal }: TurnScope, { sizeBytes }: StoredBlob): Promise<void> {
  return memory.hold("files", Math.min(memory.held("files") + 4 * sizeBytes, mostHeldBytes), signal);
}
