import type { Step } from "../../actors/turn/step/step.js";
import { mediaTokens } from "../../agents/prompt-passage.js";
import { attachmentTokens, UnavailableError } from "../../core/attachments.js";
import type { Part } from "../../core/body.js";
import { isHeldFrom, type MonologueEntry } from "../../core/monologue.js";
import { partsForModel } from "../../core/tool-files.js";

/** Holds sizes and no content, for as long as the worker holds the entry. */
const measured = new WeakMap<MonologueEntry, MonologueEntry>();

/** Notes on each attachment how long its text is, so that the prompt counts and clips it like any other text. */
export function measureAttachments(step: Step): Promise<void> | undefined {
  const needsIt = (entry: MonologueEntry) =>
    entry.body.parts.some((part) => "blobId" in part) && !entry.trace.refused && !isHeldFrom(entry, step.turn.turnId);

  async function measureAll(): Promise<void> {
    const entries: MonologueEntry[] = [];
    // One file at a time, so that a tenant's turns take turns at its converter.
    for (const entry of step.entries) {
      entries.push(measured.get(entry) ?? (needsIt(entry) ? await measure(entry, step) : entry));
    }
    step.entries = entries;
  }

  return step.entries.some(needsIt) ? measureAll() : undefined;
}

async function measure(entry: MonologueEntry, { readBlob }: Step): Promise<MonologueEntry> {
  const parts: Part[] = [];
  let isSettled = true;
  const shown = partsForModel(entry);
  for (const part of shown) {
    if (!("blobId" in part)) {
      parts.push(part);
      continue;
    }
    const blob = await readBlob?.(part.blobId);
    const converted = await blob?.converted().catch((error: unknown) => {
      if (!(error instanceof UnavailableError)) throw error;
    });
    const text = converted?.text;
    // A note may give way to text on another try.
    isSettled &&= converted !== undefined && converted.note === undefined;
    // A provider that takes a PDF whole also looks at its pages.
    const extra = converted?.file ? mediaTokens : 0;
    parts.push(text === undefined ? part : { ...part, textTokens: attachmentTokens(part, blob, text) + extra });
  }
  const result = { ...entry, body: { ...entry.body, parts: [...parts, ...entry.body.parts.slice(shown.length)] } };
  if (isSettled) measured.set(entry, result);
  return result;
}
