import { isUtf8 } from "node:buffer";
import type { LanguageModelV3FilePart, LanguageModelV3TextPart } from "@ai-sdk/provider";
import { fileTypeFromBuffer } from "file-type";
import { imageMeta } from "image-meta";
import type { MediaPart } from "../core/body.js";
import { clip } from "../core/clip.js";
import { ModelError } from "../core/errors.js";
import type { BlobContent, ModelRequest } from "../core/model.js";

type Loaded = LanguageModelV3FilePart | LanguageModelV3TextPart;

/** What the model gets for each media part: the file, its text, or a note. */
export type Media = Map<MediaPart, Loaded>;

/** Within what Anthropic and OpenAI both take, once base64 has added its third. */
const most = { imageBytes: 3_750_000, imageSide: 8000, fileBytes: 10_000_000, requestBytes: 15_000_000, files: 20 };
const imageTypes = new Set(["image/png", "image/jpeg", "image/webp", "image/gif"]);

/** Reads the attachments of a request, newest first, so that it is the oldest that miss out when there are many. */
export async function loadMedia({ messages, readBlob, maxFileTokens = 25_000 }: ModelRequest): Promise<Media> {
  const parts = messages.flatMap(({ role, body }) =>
    role === "user" ? body.parts.filter((part) => "blobId" in part) : [],
  );
  const media: Media = new Map();
  let bytesLeft = most.requestBytes;
  for (const [index, part] of parts.reverse().entries()) {
    const blob = index < most.files ? await readBlob?.(part.blobId) : undefined;
    if (!blob) {
      media.set(part, mediaNote(part, blob === null ? "it is no longer available" : "it could not be included"));
    } else if (part.type === "audio" || part.type === "video") {
      media.set(part, mediaNote(part, "this model cannot read it", blob));
    } else if (blob.sizeBytes > Math.min(most.fileBytes, bytesLeft)) {
      media.set(part, mediaNote(part, "it is too large", blob));
    } else {
      bytesLeft -= blob.sizeBytes;
      const loaded = await load(part, blob, maxFileTokens).catch((error: unknown) => {
        if (error instanceof ModelError) throw error;
        // Bytes that were never uploaded, or a damaged file, must not fail this turn and every later one.
        return mediaNote(part, "it could not be read", blob);
      });
      media.set(part, loaded);
    }
  }
  return media;
}

/** What to send in place of a file of `loadMedia` that the provider refuses. */
export function standInFor({ filename }: LanguageModelV3FilePart): LanguageModelV3TextPart {
  const name = filename ? `file ${JSON.stringify(filename)}` : "image";
  return { type: "text", text: `[The attached ${name} is not shown: this model cannot read it]` };
}

export function mediaNote(part: MediaPart, reason: string, blob?: BlobContent): LanguageModelV3TextPart {
  return { type: "text", text: `[${title(part, blob)} is not shown: ${reason}]` };
}

/** Goes by the bytes, since the declared type is whatever the uploader said. */
async function load(part: MediaPart, blob: BlobContent, maxTokens: number): Promise<Loaded> {
  const data = await blob.bytes();
  const mediaType = (await fileTypeFromBuffer(data))?.mime ?? "";
  if (mediaType === "application/pdf")
    return { type: "file", mediaType, data, filename: blob.filename ?? "document.pdf" };
  if (imageTypes.has(mediaType)) {
    const { width = 0, height = 0 } = imageMeta(data);
    if (!width || !height) return mediaNote(part, "it could not be read", blob);
    if (Math.max(width, height) > most.imageSide || data.length > most.imageBytes) {
      return mediaNote(part, `it is too large (${width}×${height} pixels, ${data.length} bytes)`, blob);
    }
    return { type: "file", mediaType, data };
  }
  const isText = !/^image\/|^application\/pdf/i.test(blob.mimeType) && isUtf8(data) && !data.includes(0);
  if (!isText) return mediaNote(part, "it is not a PNG, JPEG, WebP, GIF, PDF or UTF-8 text file", blob);
  return { type: "text", text: `[${title(part, blob)} reads:]\n${clip(new TextDecoder().decode(data), maxTokens)}` };
}

function title(part: MediaPart, blob?: BlobContent): string {
  return `The attached ${part.type}${blob?.filename ? ` ${JSON.stringify(blob.filename)}` : ""}`;
}
