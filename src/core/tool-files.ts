import type { Uploaded } from "./blobs.js";
import type { Part } from "./body.js";
import type { MonologueEntry } from "./monologue.js";

export interface AttachOptions {
  /** Who gets the file: the model, with the call's result, or the people in the forum. Default: "model". */
  to?: "model" | "forum";
  caption?: string;
}

/** A blob that a call adds to its result. */
export interface Attachment extends AttachOptions {
  blobId: string;
}

/** Bytes that are in storage, and become a blob with the result. */
export interface UploadedAttachment extends AttachOptions {
  upload: Uploaded;
}

/** Content to store, a `File`, or a blob that the tenant already has. */
export type ToolFile =
  | { body: Uint8Array | string | AsyncIterable<Uint8Array | string>; mimeType: string; filename?: string }
  | Blob
  | { blobId: string };

/** An entry's parts, without the files that a tool attached for the forum. */
export function partsForModel({ body, trace }: MonologueEntry): Part[] {
  return trace.forumFiles ? body.parts.slice(0, -trace.forumFiles) : body.parts;
}
