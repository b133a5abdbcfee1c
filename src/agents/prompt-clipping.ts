import type { MediaPart, Part } from "../core/body.js";
import { clip, estimateTokens } from "../core/clip.js";
import { jsonText } from "../core/speech.js";
import { makePassage, type Passage, partTokens, textPart } from "./prompt-passage.js";

/**
 * Shares the window among the large messages of one turn. The first may take a quarter, and later ones less, down to
 * a sixteenth. A share depends only on what came before, so a later message never changes an earlier clip.
 */
export class TurnBudget {
  readonly #room: number;
  #spent = 0;

  constructor(room: number) {
    this.#room = room;
  }

  /** Clips an input, or the results of one step together. */
  fit(passages: Passage[]): Passage[] {
    const fitted = fitTogether(passages, this.#allowance(), (passage) => passage.tokens, clipPassage);
    this.#spent += Math.max(0, fitted.reduce((sum, { tokens }) => sum + tokens, 0) - this.#room / 16);
    return fitted;
  }

  /** The common case, without a list. */
  fitOne(passage: Passage): Passage {
    return passage.tokens <= this.#room / 16 ? passage : (this.fit([passage])[0] as Passage);
  }

  reset(): void {
    this.#spent = 0;
  }

  #allowance(): number {
    return Math.max(this.#room / 16, this.#room / 4 - this.#spent / 2);
  }
}

/** Below this a clipped message would be little but its marker. */
const shortestTokens = 60;

const lastClips = new WeakMap<Passage, { limit: number; clipped: Passage }>();

export function clipPassage(passage: Passage, share: number): Passage {
  const limit = Math.max(shortestTokens, Math.floor(share));
  if (passage.tokens <= limit) return passage;
  const last = lastClips.get(passage);
  if (last?.limit === limit) return last.clipped;
  // Reasoning is signed, so it is replayed whole. Compaction is what removes it.
  const size = (part: Part) => (part.type === "reasoning" ? 0 : partTokens(part));
  const parts = fitTogether(passage.message.body.parts, limit, size, clipPart);
  const clipped = makePassage(passage.entry, { ...passage.message, body: { parts } }, passage.speaker);
  lastClips.set(passage, { limit, clipped });
  return clipped;
}

/** Leaves small items whole, and cuts the large ones to an equal share of what is left. */
function fitTogether<Item>(
  items: Item[],
  limit: number,
  sizeOf: (item: Item) => number,
  cut: (item: Item, share: number) => Item,
): Item[] {
  const sizes = items.map(sizeOf);
  let left = limit;
  for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
    const share = left / (items.length - index);
    if (size > share) return items.map((item, at) => ((sizes[at] as number) > share ? cut(item, share) : item));
    left -= size;
  }
  return items;
}

function clipPart(part: Part, limit: number): Part {
  switch (part.type) {
    case "reasoning":
      return part;
    case "text":
      return { type: "text", text: clip(part.text, limit), format: part.format };
    case "tool_call":
    case "tool_result": {
      const text = jsonText(part.type === "tool_call" ? part.input : part.output);
      const clipped = clip(text, Math.max(limit, shortestTokens / 2));
      if (clipped === text) return part;
      if (part.type === "tool_result") return { ...part, output: clipped };
      return { type: "tool_call", toolCallId: part.toolCallId, name: part.name, input: { clipped } };
    }
    default:
      if (part.textTokens) return clipFileText(part, Math.max(limit, shortestTokens));
      return textPart(`[${part.type} clipped: no room for it] ${clip(part.caption ?? "", limit)}`.trim());
  }
}

/** Only says how much is to be shown. The text itself is read, and clipped, when the model is called. */
function clipFileText(part: MediaPart, limit: number): Part {
  const caption = clip(part.caption ?? "", limit / 2);
  return { ...part, ...(caption && { caption }), textTokens: Math.ceil(limit) - estimateTokens(caption) };
}
