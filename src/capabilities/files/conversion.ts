import { messageOf } from "../../core/errors.js";

/** What is made of a file, as it passes from the converter's process to the worker and into the database. */
export interface Conversion {
  /** Of the picture or PDF that a model gets. Its bytes are `data` or, without that, the file's own. */
  mediaType?: string | undefined;
  data?: Uint8Array | undefined;
  text?: string | undefined;
  /** The text was too long, and lacks its middle. */
  isClipped?: boolean | undefined;
  note?: string | undefined;
  /** Why the note may not hold for good: the machine was too slow or small, or this worker lacks a package. */
  doubt?: "machine" | "package" | undefined;
}

export const limits = {
  fileBytes: 100 * 2 ** 20,
  pdfBytes: 10_000_000,
  /** Of the picture or the text that is kept. The table refuses more. */
  resultBytes: 1_000_000,
} as const;

/** What one conversion may take. */
export interface Caps {
  ms: number;
  /** Of the whole process, so that native and WebAssembly memory count too. */
  memoryBytes: number;
}

export const crashed: Conversion = { note: "the converter failed while reading it", doubt: "machine" };

/** Its message is the note that the model gets, such as "it is damaged". */
export class UnreadableError extends Error {
  override readonly name = "UnreadableError";
}

export function megabytes(bytes: number): string {
  return `${Math.ceil(bytes / 2 ** 20)} MiB`;
}

/** The note for whatever was thrown while a file was read. */
export function noteFor(error: unknown): Conversion {
  if (error instanceof UnreadableError) return { note: error.message };
  // The second wording is sharp's own, for when npm has left out its binary.
  const missing = /^(?:Cannot find (?:package|module) '|Could not load the ")([^'"]+)/.exec(messageOf(error));
  if (missing) return { note: `the server lacks the package ${missing[1]}, which reads it`, doubt: "package" };
  // The machine was short of something, such as memory or file descriptors.
  if (/\b(EMFILE|ENFILE|ENOMEM|EAGAIN)\b|allocation failed|out of memory/i.test(messageOf(error))) return crashed;
  return { note: "it is damaged" };
}
