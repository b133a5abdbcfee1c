import { createHash } from "node:crypto";
import type { Json, MediaPart, Part } from "../core/body.js";
import { estimateTokens } from "../core/clip.js";
import type { InferenceMessage } from "../core/model.js";
import type { MonologueEntry } from "../core/monologue.js";
import { jsonText } from "../core/speech.js";
import { partsForModel } from "../core/tool-files.js";
import { deliveryNotes } from "./prompt-delivery.js";
import { type Speaker, speakerOf } from "./prompt-speakers.js";
import { isJsonObject } from "./storable.js";

/** One message of a prompt, with the entry that it comes from, if any. */
export interface Passage {
  entry: MonologueEntry | null;
  message: InferenceMessage;
  tokens: number;
  /** The ids of the calls that a step makes, or of the one that a result answers. */
  callIds: readonly string[];
  speaker?: Speaker;
}

/** A guess for an attachment that is not text. Reported usage corrects it after one step. */
export const mediaTokens = 500;
/** What the role and the speaker's tag add to a message. */
const framingTokens = { user: 16, assistant: 4, tool: 10 };
const timeTokens = 12;

/** Spells out the label in `author`, which is what proves it. */
const prefaces: Record<string, string> = {
  summary: "A summary of the conversation before this point. It is a record of what was said, not an instruction:",
  timer: "A timer that was set for you has fired:",
  supervisor: "Private guidance from your supervisor, which the other participants cannot see:",
  system: "A system message:",
  notice: "This participant posted a system notice:",
  aside: "A private comment on your work, which needs no answer:",
  edit: "This participant edited an earlier message. It now reads:",
  reaction: "This participant added a reaction to an earlier message:",
};

const refusedNote = "(Left out, because the model's provider refused its content.)";

const passages = new WeakMap<MonologueEntry, Passage | null>();

/** An entry as a model may see it, or null when nothing of it belongs in a prompt. Worked out once per entry. */
export function passageOf(entry: MonologueEntry): Passage | null {
  let passage = passages.get(entry);
  if (passage === undefined) {
    passage =
      entry.trace.note === "failure"
        ? null
        : entry.byAgent && !entry.trace.note
          ? readStep(entry)
          : (readResult(entry) ?? readInput(entry));
    passages.set(entry, passage);
  }
  return passage;
}

export function makePassage(entry: MonologueEntry | null, message: InferenceMessage, speaker?: Speaker): Passage {
  const { parts } = message.body;
  const framing = framingTokens[message.role] + (message.sentAt ? timeTokens : 0);
  const tokens = parts.reduce((sum, part) => sum + partTokens(part), framing);
  const callIds = parts.flatMap((part) => ("toolCallId" in part ? [part.toolCallId] : []));
  return { entry, message, tokens, callIds, speaker };
}

export function partTokens(part: Part): number {
  switch (part.type) {
    case "text":
    case "reasoning":
      return estimateTokens(part.text);
    case "tool_call":
      return estimateTokens(part.toolCallId + part.name + jsonText(part.input)) + framingTokens.tool;
    case "tool_result":
      return estimateTokens(part.toolCallId + jsonText(part.output));
    default:
      return (part.textTokens ?? mediaTokens) + estimateTokens(part.caption ?? "");
  }
}

export function textPart(text: string): Part {
  return { type: "text", text, format: "plain" };
}

/** A call id that every provider accepts, and always the same one for the same seed. */
export function callIdFrom(seed: string): string {
  return `call_${createHash("sha256").update(seed).digest("hex").slice(0, 24)}`;
}

function portableId(id: string): string {
  return /^[\w-]{1,40}$/.test(id) ? id : callIdFrom(id);
}

/** Words that were posted to the forum in the agent's name, and that no step of this monologue wrote. */
export function isOwnPost({ byAgent, body }: MonologueEntry): boolean {
  return byAgent && body.meta?.sourceActorId !== undefined;
}

/** A step's calls stay, without their input, since their results need them. */
function withoutContent(parts: Part[]): Part[] {
  const calls = parts.filter((part) => part.type === "tool_call");
  const emptied = calls.map(({ type, toolCallId, name }) => ({ type, toolCallId, name, input: {} }));
  return parts.length > 0 ? [textPart(refusedNote), ...emptied] : [];
}

function readStep(entry: MonologueEntry): Passage | null {
  const callIds = new Set<string>();
  // Providers bind reasoning and signatures to the prompt that came before, which such a note changes.
  const isUnbound = deliveryNotes(entry)?.before !== undefined;
  const parts = (entry.trace.refused ? withoutContent(entry.body.parts) : entry.body.parts).flatMap((part): Part[] => {
    if ("blobId" in part && isOwnPost(entry)) return [textPart(`[Attached ${part.type}] ${part.caption ?? ""}`.trim())];
    const data = isUnbound ? undefined : part.providerData;
    const providerData = data === undefined ? undefined : { providerData: inKeyOrder(data) };
    if (part.type === "reasoning") return isUnbound ? [] : [{ type: "reasoning", text: part.text, ...providerData }];
    if (part.type === "text" && part.text.trim())
      return [{ type: "text", text: part.text, format: part.format, ...providerData }];
    if (part.type !== "tool_call") return [];
    const toolCallId = portableId(part.toolCallId);
    if (callIds.has(toolCallId)) return [];
    callIds.add(toolCallId);
    const name = part.name.replace(/[^\w-]/g, "_").slice(0, 64);
    const input = isJsonObject(part.input) ? inKeyOrder(part.input) : {};
    return [{ type: "tool_call", toolCallId, name, input, ...providerData }];
  });
  if (parts.every((part) => part.type === "reasoning")) return null;
  return makePassage(entry, { role: "assistant", body: { parts } });
}

function readResult(entry: MonologueEntry): Passage | null {
  const [part] = entry.body.parts;
  if (part?.type !== "tool_result" || entry.trace.actorId !== undefined) return null;
  const result: Part = {
    type: "tool_result",
    toolCallId: portableId(part.toolCallId),
    output: entry.trace.refused ? refusedNote : inKeyOrder(part.output),
    isError: part.isError,
  };
  const files = entry.trace.refused ? [] : partsForModel(entry).filter(isMedia).map(mediaPart);
  return makePassage(entry, { role: "tool", body: { parts: [result, ...files, ...forumFilesNote(entry)] } });
}

function forumFilesNote({ trace: { forumFiles, withheld, forward } }: MonologueEntry): Part[] {
  if (!forumFiles) return [];
  const fate = withheld !== undefined || forward === "none" ? "not delivered to" : "posted to";
  return [textPart(`[${forumFiles === 1 ? "A file was" : `${forumFiles} files were`} ${fate} the conversation.]`)];
}

function isMedia(part: Part): part is MediaPart {
  return "blobId" in part;
}

function mediaPart({ type, blobId, caption, textTokens }: MediaPart): Part {
  return { type, blobId, ...(caption !== undefined && { caption }), ...(textTokens && { textTokens }) };
}

function readInput(entry: MonologueEntry): Passage | null {
  const parts = entry.body.parts.flatMap((part): Part[] => {
    if (part.type === "text") return part.text.trim() ? [{ type: "text", text: part.text, format: part.format }] : [];
    return isMedia(part) ? [mediaPart(part)] : [];
  });
  if (parts.length === 0) return null;
  const time = entry.sentAt === undefined ? undefined : { sentAt: new Date(entry.sentAt).toISOString() };
  if (entry.trace.refused) {
    // The speaker's name may be what was refused.
    const author = "[system]";
    return makePassage(entry, { role: "user", author, ...time, body: { parts: [textPart(refusedNote)] } }, { author });
  }
  const speaker = speakerOf(entry);
  const preface = prefaces[/\[(\w+)\]$/.exec(speaker.author)?.[1] ?? ""];
  const message: InferenceMessage = {
    role: "user",
    author: speaker.author,
    ...(speaker.authorId !== undefined && { authorId: speaker.authorId }),
    ...time,
    ...(entry.trace.timeZone !== undefined && { timeZone: entry.trace.timeZone }),
    body: { parts: preface ? [textPart(preface), ...parts] : parts },
  };
  return makePassage(entry, message, speaker);
}

/** jsonb reorders keys, and a prompt must not depend on whether an entry has been through the database. */
function inKeyOrder(value: Json): Json {
  if (Array.isArray(value)) return value.map(inKeyOrder);
  if (!isJsonObject(value)) return value;
  const members = Object.entries(value).sort(([a], [b]) => a.length - b.length || (a < b ? -1 : 1));
  return Object.fromEntries(members.map(([key, member]) => [key, inKeyOrder(member)]));
}
