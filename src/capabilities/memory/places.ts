import type { Prompt } from "../../agents/prompt.js";
import { estimateTokens } from "../../core/clip.js";
import type { PromptMemory } from "../../core/model.js";
import type { StoredMemory } from "./view.js";

/** What the quoting adds to a memory. */
const framingTokens = 20;

export const tokensOf = (memories: readonly StoredMemory[]): number =>
  memories.reduce((sum, { key, text }) => sum + framingTokens + estimateTokens(key + text), 0);

/** As many as fit, in their own order. The app's are taken first, and then the newest. */
export function fitting(memories: readonly StoredMemory[], room: number): StoredMemory[] {
  const byApp = ({ writtenBy }: StoredMemory) => Number(writtenBy === "app");
  const taken = new Set<StoredMemory>();
  let left = room;
  for (const memory of memories.toReversed().sort((a, b) => byApp(b) - byApp(a))) {
    const tokens = tokensOf([memory]);
    if (tokens > left) continue;
    left -= tokens;
    taken.add(memory);
  }
  return memories.filter((memory) => taken.has(memory));
}

/**
 * Puts each memory just before the input of the first step that was shown it, which is where it stood in that step's
 * own prompt. So a new one goes near the end, and none ever moves.
 */
export function placed(memories: readonly StoredMemory[], prompt: Prompt, turnId: string): PromptMemory[] {
  const entries = new Map(prompt.passages.map(({ message, entry }) => [message, entry]));
  const steps: { place: number; through: string | undefined; turnId: string | null }[] = [];
  let place = 0;
  for (const [index, message] of prompt.messages.entries()) {
    const entry = entries.get(message);
    if (entry && message.role === "assistant")
      steps.push({ place, through: entry.trace.personal?.through, turnId: entry.turnId });
    if (message.role !== "user") place = index + 1;
  }
  steps.push({ place, through: memories.at(-1)?.id, turnId });

  let from = 0;
  return memories.map(({ id, key, text, writtenBy, turnId: writtenIn }) => {
    while ((steps[from]?.through ?? "") < id) from++;
    let at = from;
    while (writtenIn !== null && steps[at]?.turnId === writtenIn) at++;
    return { key, text, writtenBy, place: steps[at]?.place ?? null };
  });
}
