import type { Step } from "../../actors/turn/step/step.js";
import { type Passage, passageOf, textPart } from "../../agents/prompt-passage.js";
import { attachmentText, unlessUnavailable } from "../../core/attachments.js";
import type { Part } from "../../core/body.js";
import type { ConvertedBlob } from "../../core/model.js";

/** A passage's parts, with each attachment's name and text, since a summary is all that the agent will have of it. */
export async function withAttachmentsInWords({ readBlob }: Step, passage: Passage, limit: number): Promise<Part[]> {
  // Those of the entry, because a prompt leaves out the ones that it has no room for.
  const whole = (passage.entry && passageOf(passage.entry)) ?? passage;
  const attachments = whole.message.body.parts.filter((part) => "blobId" in part);
  const parts: Part[] = passage.message.body.parts.filter((part) => !("blobId" in part));
  for (const part of attachments) {
    const blob = await readBlob?.(part.blobId);
    const converted = (await blob?.converted().catch(unlessUnavailable((note): ConvertedBlob => ({ note })))) ?? {};
    parts.push(textPart(attachmentText(part, blob, converted, (limit * 0.75) / attachments.length)));
    if (part.caption) parts.push(textPart(part.caption));
  }
  return parts;
}
