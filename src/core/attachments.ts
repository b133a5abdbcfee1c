import type { MediaPart } from "./body.js";
import { clip, estimateTokens } from "./clip.js";
import type { BlobContent, ConvertedBlob } from "./model.js";

type Named = Pick<BlobContent, "filename"> | null | undefined;

/** Storage did not give a file's bytes, and the step is not to wait for them. */
export class UnavailableError extends Error {
  override readonly name = "UnavailableError";
}

/** For `catch`. Bytes that were never uploaded must not fail this turn and every later one. */
export function unlessUnavailable<Result>(instead: (note: string) => Result): (error: unknown) => Result {
  return (error) => {
    if (error instanceof UnavailableError) return instead("it could not be read from storage");
    throw error;
  };
}

/** An attachment in words: its name, and its text or the reason why there is none. */
export function attachmentText(part: MediaPart, blob: Named, { text, note }: ConvertedBlob, maxTokens: number): string {
  if (text === undefined) return note === undefined ? `[${title(part, blob)}]` : attachmentNote(part, blob, note);
  const above = heading(part, blob);
  return above + clip(text, maxTokens - estimateTokens(above));
}

/** The room in which `attachmentText` clips nothing. */
export function attachmentTokens(part: MediaPart, blob: Named, text: string): number {
  return estimateTokens(heading(part, blob)) + estimateTokens(text);
}

export function attachmentNote(part: MediaPart, blob: Named, reason: string): string {
  return `[${title(part, blob)} is not shown: ${reason}]`;
}

function heading(part: MediaPart, blob: Named): string {
  return `[${title(part, blob)} reads:]\n`;
}

function title(part: MediaPart, blob: Named): string {
  return `The attached ${part.type}${blob?.filename ? ` ${JSON.stringify(blob.filename)}` : ""}`;
}
