import type { LanguageModelV3FilePart, LanguageModelV3TextPart } from "@ai-sdk/provider";
import { attachmentNote, attachmentText, unlessUnavailable } from "../core/attachments.js";
import type { MediaPart, Part } from "../core/body.js";
import { estimateTokens } from "../core/clip.js";
import type { BlobContent, InferenceMessage, ModelRequest } from "../core/model.js";
import { renderSpeech } from "../core/speech.js";

/** A picture or a PDF, with what takes its place for a provider that refuses it. */
export type MediaFile = LanguageModelV3FilePart & { standIn: LanguageModelV3TextPart };

type Loaded = MediaFile | LanguageModelV3TextPart;

/** What the model gets for each media part: the file, its text, or a note. */
export type Media = Map<MediaPart, Loaded>;

/** Within what Anthropic and OpenAI both take, once base64 has added its third. */
const perRequest = { files: 20, bytes: 15_000_000 };
const noRoom = "newer attachments have taken its place";

/** Stands for whoever spoke, beside the files of a tool's result. */
export const toolSpeaker = { author: "[tool]" };

/** Reads the attachments of a request, newest first, so that it is the oldest that miss out when there are many. */
export async function loadMedia({ messages, readBlob, maxFileTokens = 25_000 }: ModelRequest): Promise<Media> {
  const attached = messages.flatMap((message) =>
    message.role !== "assistant" ? message.body.parts.flatMap((part) => ("blobId" in part ? { part, message } : [])) : [],
  );
  const left = { ...perRequest };

  async function load(part: MediaPart, blob: BlobContent, message: InferenceMessage): Promise<Loaded> {
    const { file, text, note = "this model cannot read it" } = await blob.converted();
    const maxTokens = Math.min(part.textTokens ?? maxFileTokens, maxFileTokens);
    const asText = (reason: string) => textPart(attachmentText(part, blob, { text, note: reason }, maxTokens));
    // Whole, so long a document would leave no room for the conversation.
    if (!file || estimateTokens(text ?? "") > 3 * maxFileTokens) return asText(note);
    if (left.files === 0 || file.sizeBytes > left.bytes) return asText(noRoom);
    const { mediaType } = file;
    const data = await file.bytes();
    left.files--;
    left.bytes -= data.length;
    const name = mediaType === "application/pdf" && { filename: blob.filename ?? "document.pdf" };
    // A file stands outside its message's tag, where a document's text could pose as any speaker.
    const speaker = message.role === "tool" ? toolSpeaker : message;
    return { type: "file", mediaType, data, ...name, standIn: textPart(renderSpeech(speaker, asText(note).text)) };
  }

  const media: Media = new Map();
  for (const { part, message } of attached.reverse()) {
    // Text has had its room counted in the prompt, so it is never crowded out.
    if (left.files === 0 && part.textTokens === undefined) {
      media.set(part, mediaNote(part, noRoom));
      continue;
    }
    const blob = await readBlob?.(part.blobId);
    const loaded = blob
      ? await load(part, blob, message).catch(unlessUnavailable((note) => mediaNote(part, note, blob)))
      : mediaNote(part, blob === null ? "it is no longer available" : "it could not be included");
    media.set(part, loaded);
  }
  return media;
}

/** The text of some parts and the files among them. In the text, `mark` stands for each file. */
export function wordsAndFiles(parts: Part[], media: Media, mark: (part: MediaPart) => string) {
  const texts: string[] = [];
  const files: MediaFile[] = [];
  for (const part of parts) {
    if (part.type === "text") texts.push(part.text);
    if (!("blobId" in part)) continue;
    const loaded = media.get(part) ?? mediaNote(part, "this model cannot read it");
    if (loaded.type === "file") files.push(loaded);
    texts.push(loaded.type === "file" ? mark(part) : loaded.text);
    if (part.caption) texts.push(part.caption);
  }
  return { texts, files };
}

/** What to send in place of a file of `loadMedia` that the provider refuses: a PDF's text, or else a note. */
export function standInFor(file: LanguageModelV3FilePart): LanguageModelV3TextPart {
  return (file as MediaFile).standIn;
}

function mediaNote(part: MediaPart, reason: string, blob?: BlobContent): LanguageModelV3TextPart {
  return textPart(attachmentNote(part, blob, reason));
}

function textPart(text: string): LanguageModelV3TextPart {
  return { type: "text", text };
}
