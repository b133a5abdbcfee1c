import { ModelError } from "../../core/errors.js";
import type { MonologueEntry } from "../../core/monologue.js";
import type { TurnChange } from "../../db/turns.js";

/** Does the refused work again, with a note in place of these entries. */
type Attempt = (leftOut: ReadonlySet<number>) => Promise<TurnChange>;

/** Enough to single out one entry among a thousand. */
const maxNarrowings = 20;

export function isRefusal(error: unknown): boolean {
  return error instanceof ModelError && error.refusedContent;
}

export function leaveOut(entries: readonly MonologueEntry[], seqs: ReadonlySet<number>): readonly MonologueEntry[] {
  if (seqs.size === 0) return entries;
  return entries.map((entry) => (seqs.has(entry.seq) ? { ...entry, trace: { ...entry.trace, refused: true } } : entry));
}

/** Finds which of the suspects the provider refuses. Throws the refusal if leaving them all out does not cure it. */
export async function findRefused(suspects: number[], attempt: Attempt): Promise<TurnChange> {
  const unlessRefused = (seqs: ReadonlySet<number>) =>
    attempt(seqs).catch((error: unknown) => {
      if (!isRefusal(error)) throw error;
    });
  // A refusal that does not repeat is nobody's fault.
  const unchanged = await unlessRefused(new Set());
  if (unchanged) return unchanged;

  let refused = new Set(suspects);
  await attempt(refused);
  let narrowings = 0;
  await narrow(suspects);
  return { refused: [...refused] };

  /** Puts back each half of a refused group that the provider accepts. */
  async function narrow(group: number[]): Promise<void> {
    if (group.length === 1) return;
    const middle = group.length >> 1;
    const stillRefused: number[][] = [];
    for (const half of [group.slice(0, middle), group.slice(middle)]) {
      const rest = new Set(refused);
      for (const seq of half) rest.delete(seq);
      if (rest.size > 0 && narrowings++ < maxNarrowings && (await unlessRefused(rest))) refused = rest;
      else stillRefused.push(half);
    }
    for (const half of stillRefused) if (narrowings < maxNarrowings) await narrow(half);
  }
}
