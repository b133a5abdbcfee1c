import type { Passage } from "../../agents/prompt-passage.js";

export interface Cut {
  summarised: Passage[];
  kept: Passage[];
}

/**
 * Chooses what to summarise: everything but the recent whole turns that fit in a quarter of the room. A turn that is
 * still open stays whole, unless it outgrows the room by itself, or nothing comes before it and `mustShrink`. Null when
 * no passage can go; otherwise at least one does, so compacting again and again always comes to an end.
 */
export function chooseCut(passages: Passage[], turnId: string | null, room: number, mustShrink: boolean): Cut | null {
  const tokensFrom = new Array<number>(passages.length + 1).fill(0);
  for (let index = passages.length - 1; index >= 0; index--) {
    tokensFrom[index] = (tokensFrom[index + 1] as number) + (passages[index] as Passage).tokens;
  }
  const limit = Math.min(room / 4, (tokensFrom[0] as number) / 2);
  const fits = (index: number) => (tokensFrom[index] as number) <= limit;
  const starts = turnStarts(passages, turnId);
  const openStart = starts.at(-1) as number;

  if ((tokensFrom[openStart] as number) <= room) {
    const at = starts.find(fits) ?? openStart;
    if (openStart > 0) return { summarised: passages.slice(0, at), kept: passages.slice(at) };
    if (!mustShrink) return null;
  }

  // Inside the open turn, any place will do but the one between a call and its results.
  const places = [...passages.keys()].filter((index) => passages[index]?.message.role !== "tool");
  const at = places.find(fits) ?? places.at(-1) ?? 0;
  const summarised = passages.slice(0, at);
  const kept = passages.slice(at);
  // The agent should still read, word for word, the request that it is working on.
  const open = passages.slice(openStart);
  const latest = open.findLast(isRequest) ?? open.findLast(isInput);
  const request = summarised.find((passage) => passage === latest);
  if (at <= (request ? 1 : 0)) return null;
  return { summarised, kept: request ? [request, ...kept] : kept };
}

/** The index of each turn's first passage. The last is the open turn's, or the end when every turn is over. */
function turnStarts(passages: Passage[], turnId: string | null): number[] {
  const starts = [0];
  let previous: { turnId: string | null | undefined; end: number } | undefined;
  for (const [index, { message, callIds, entry }] of passages.entries()) {
    if (message.role !== "assistant") continue;
    // A turn can also end on a tool result: cancelled, out of steps, or silent.
    if (previous && previous.turnId !== entry?.turnId) starts.push(previous.end);
    const end = index + 1 + callIds.length;
    const endsTurn = callIds.length === 0 && entry?.trace.verdict !== "retry";
    if (endsTurn) starts.push(end);
    previous = endsTurn ? undefined : { turnId: entry?.turnId, end };
  }
  if (previous && turnId !== null && previous.turnId !== turnId) starts.push(previous.end);
  return starts;
}

function isInput({ message }: Passage): boolean {
  return message.role === "user";
}

/** Context belongs to no turn. A follow-up may have been read before it had one. */
function isRequest(passage: Passage): boolean {
  return isInput(passage) && Boolean(passage.entry?.turnId ?? passage.entry?.trace.heldBy);
}
