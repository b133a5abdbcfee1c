import { textOf } from "../core/body.js";
import type { InferenceMessage, PromptMemory } from "../core/model.js";
import type { MonologueEntry } from "../core/monologue.js";
import { clipPassage, TurnBudget } from "./prompt-clipping.js";
import { deliveryNotes } from "./prompt-delivery.js";
import { inPromptOrder } from "./prompt-order.js";
import { callIdFrom, makePassage, type Passage, passageOf, textPart } from "./prompt-passage.js";
import { NameClaims } from "./prompt-speakers.js";
import { withTarget } from "./prompt-targets.js";

export interface PromptSource {
  agentName: string;
  entries: readonly MonologueEntry[];
  /** The turn that the prompt is for, whose held input stays hidden. */
  turnId: string | null;
  /** The tokens that history may take. */
  room: number;
}

export interface Prompt {
  messages: InferenceMessage[];
  memories?: PromptMemory[];
  /** The history after the summary, as the messages show it. */
  passages: Passage[];
  tokens: number;
  /** The tokens that it was built to fit. */
  room: number;
}

export const openingNote = engineNote("The conversation starts here.");
const continueNote = engineNote("Nothing new was said. Continue if you have more to add.");

/** Builds messages that every provider accepts. A longer history only ever adds to their end. */
export function buildPrompt(source: PromptSource): Prompt {
  const passages = fitPassages(source);
  const summaryEntry = summaryIn(source.entries);
  const summary = summaryEntry && passageOf(summaryEntry);
  const messages: InferenceMessage[] = [];
  let tokens = 0;
  const add = (passage: Passage) => {
    messages.push(passage.message);
    tokens += passage.tokens;
  };
  const giveAgentTheFloor = () => {
    if (messages.length === 0) add(openingNote);
    else if (messages.at(-1)?.role === "assistant") add(continueNote);
  };

  if (summary) add(clipPassage(summary, source.room / 2));
  const addNote = (text: string | undefined) => text && add(clipPassage(engineNote(text), source.room / 4));
  let noteAfter: string | undefined;
  for (let index = 0; index < passages.length; index++) {
    const passage = passages[index] as Passage;
    if (passage.message.role === "assistant") giveAgentTheFloor();
    if (passage.message.role !== "tool") {
      const notes = deliveryNotes(passage.entry);
      addNote(notes?.before);
      noteAfter = notes?.after;
    }
    add(passage);
    // Nothing may come between a call and its results.
    if (passages[index + 1]?.message.role !== "tool") addNote(noteAfter);
  }
  giveAgentTheFloor();
  return { messages, passages, tokens, room: source.room };
}

/** The summary's text, unless there is none or the provider refuses it. */
export function summaryTextIn(entries: readonly MonologueEntry[]): string | undefined {
  const summary = summaryIn(entries);
  return summary && !summary.trace.refused ? textOf(summary.body) : undefined;
}

function summaryIn(entries: readonly MonologueEntry[]): MonologueEntry | undefined {
  return entries.find(({ trace }) => trace.note === "summary");
}

/** Applies what depends on earlier passages: the clipping, distinct speakers and distinct call ids. */
function fitPassages({ agentName, entries, turnId, room }: PromptSource): Passage[] {
  const ordered = inPromptOrder(entries, turnId);
  const budget = new TurnBudget(room);
  const names = new NameClaims(agentName);
  const usedIds = new Set<string>();
  const fitted: Passage[] = [];
  let stepTurnId: string | null = null;
  let copies: Map<string | undefined, MonologueEntry> | undefined;
  const copyOf = (messageId: string) => {
    copies ??= new Map(entries.map((entry) => [entry.body.meta?.sourceMessageId, entry]));
    return copies.get(messageId);
  };

  for (let index = 0; index < ordered.length; index++) {
    const passage = ordered[index] as Passage;
    const entry = passage.entry as MonologueEntry;
    if (passage.speaker) {
      const input = withAuthor(budget.fitOne(passage), names.authorFor(passage.speaker));
      const { targetMessageId } = entry.trace;
      fitted.push(targetMessageId === undefined ? input : withTarget(input, copyOf(targetMessageId)));
      continue;
    }
    const step = clipPassage(passage, room / 4);
    const calls = passage.callIds.length;
    if (calls === 0 || entry.turnId !== stepTurnId) budget.reset();
    stepTurnId = entry.turnId;
    if (calls === 0) {
      fitted.push(step);
      continue;
    }
    const ids = passage.callIds.map((id) => claimId(id, usedIds));
    const results = budget.fit(ordered.slice(index + 1, index + 1 + calls));
    fitted.push(withCallIds(step, ids), ...results.map((result, at) => withCallIds(result, ids.slice(at, at + 1))));
    index += calls;
  }
  return fitted;
}

function withAuthor(input: Passage, author: string): Passage {
  return input.message.author === author ? input : { ...input, message: { ...input.message, author } };
}

/** Some models number their calls from zero in every step, and providers refuse an id twice in one prompt. */
function claimId(id: string, used: Set<string>): string {
  let unique = id;
  if (used.has(unique)) unique = `${id.slice(0, 30)}_${used.size}`;
  while (used.has(unique)) unique = callIdFrom(unique);
  used.add(unique);
  return unique;
}

function withCallIds(passage: Passage, callIds: string[]): Passage {
  if (callIds.every((id, at) => id === passage.callIds[at])) return passage;
  let next = 0;
  const parts = passage.message.body.parts.map((part) =>
    "toolCallId" in part ? { ...part, toolCallId: callIds[next++] as string } : part,
  );
  return { ...passage, callIds, message: { ...passage.message, body: { parts } } };
}

export function engineNote(text: string): Passage {
  return makePassage(null, { role: "user", author: "[system]", body: { parts: [textPart(text)] } });
}
