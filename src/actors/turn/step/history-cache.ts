import { LRUCache } from "lru-cache";
import type { MonologueEntry } from "../../../core/monologue.js";
import { retryTransient } from "../../../db/faults.js";
import { type MonologueSlice, mergeMonologueReads } from "../../../db/monologues.js";
import type { Queryable } from "../../../db/query.js";
import type { TurnState } from "../../../db/turns.js";

export interface Histories {
  /** The turn's monologue, or just its beginning when it has more than `heldCharacters`. */
  of(turn: TurnState, signal: AbortSignal): Promise<readonly MonologueEntry[]>;
  pagesAfter(afterSeq: number, turn: TurnState, signal: AbortSignal): AsyncIterable<readonly MonologueEntry[]>;
}

/** How much of its monologue one turn holds in memory. */
export const heldCharacters = 16_000_000;
const cachedCharacters = 24_000_000;

/** A monologue only grows, so a turn reads just what is new. A new `historyVersion` starts it afresh. */
export function cacheHistories(db: Queryable): Histories {
  const read = mergeMonologueReads(db);
  const cache = new LRUCache<string, MonologueSlice & { historyVersion: number }>({
    maxSize: cachedCharacters,
    sizeCalculation: ({ characters }) => characters || 1,
  });

  async function pageAfter(afterSeq: number, turn: TurnState, signal: AbortSignal): Promise<MonologueSlice> {
    const { monologueId, actorId, lastSeq } = turn;
    const page = await retryTransient(() => read({ monologueId, actorId, afterSeq, lastSeq }), signal);
    if (page.entries.length === 0) throw new Error("The monologue has been deleted");
    return page;
  }

  const pagesAfter: Histories["pagesAfter"] = async function* (afterSeq, turn, signal) {
    for (let seq = afterSeq; seq < turn.lastSeq; ) {
      const { entries } = await pageAfter(seq, turn, signal);
      seq += entries.length;
      yield entries;
    }
  };

  const of: Histories["of"] = async (turn, signal) => {
    const { lastSeq, historyVersion, latest } = turn;
    const key = `${turn.epoch} ${turn.monologueId}`;
    const cached = cache.get(key);
    const known = cached?.historyVersion === historyVersion && cached.entries.length <= lastSeq ? cached : undefined;
    let entries = known?.entries ?? [];
    let characters = known?.characters ?? 0;
    while (entries.length < lastSeq && characters <= heldCharacters) {
      const atHand = latest?.filter(({ seq }) => seq > entries.length) ?? [];
      const fresh =
        entries.length + atHand.length === lastSeq
          ? { entries: atHand, characters: JSON.stringify(atHand).length }
          : await pageAfter(entries.length, turn, signal);
      entries = entries.concat(fresh.entries);
      characters += fresh.characters;
    }
    cache.set(key, { entries, historyVersion, characters });
    return entries;
  };

  return { of, pagesAfter };
}
