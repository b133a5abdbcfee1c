import type { MonologueEntry } from "../../core/monologue.js";

/** Enough to single out three entries among a thousand, or six among a hundred. */
const maxNarrowings = 60;

/** Yields the entries to leave out of the next pass, and is told whether the provider accepted that pass. */
export type Search<Result> = Generator<ReadonlySet<number>, Result, boolean>;

/**
 * Finds which of the entries the provider refuses, starting with the `likely` ones among them. Gives null if leaving
 * them all out does not cure the refusal.
 */
export function* findRefused(all: number[], likely: number[] = []): Search<number[] | null> {
  // A refusal that does not repeat is nobody's fault.
  if (yield new Set()) return [];
  const isAmongLikely = likely.length > 0 && likely.length < all.length && (yield new Set(likely));
  const suspects = isAmongLikely ? likely : all;
  let refused = new Set(suspects);
  if (!isAmongLikely && !(yield refused)) return null;
  let narrowings = 0;
  yield* narrow(suspects);
  return [...refused];

  /** Puts back each half of a refused group that the provider accepts. */
  function* narrow(group: number[]): Search<void> {
    if (group.length === 1) return;
    const middle = group.length >> 1;
    const stillRefused: number[][] = [];
    for (const half of [group.slice(0, middle), group.slice(middle)]) {
      const rest = new Set(refused);
      for (const seq of half) rest.delete(seq);
      if (rest.size > 0 && narrowings++ < maxNarrowings && (yield rest)) refused = rest;
      else stillRefused.push(half);
    }
    for (const half of stillRefused) if (narrowings < maxNarrowings) yield* narrow(half);
  }
}

/** Prompts and summaries have a note in place of an entry that is marked as refused. */
export function leaveOut(entries: readonly MonologueEntry[], seqs: ReadonlySet<number>): MonologueEntry[] {
  return entries.map((entry) => (seqs.has(entry.seq) ? { ...entry, trace: { ...entry.trace, refused: true } } : entry));
}
