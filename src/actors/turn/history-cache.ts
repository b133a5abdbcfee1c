import { LRUCache } from "lru-cache";
import type { MonologueEntry } from "../../core/monologue.js";
import { persist } from "../../db/faults.js";
import { type MonologueSlice, mergeMonologueReads } from "../../db/monologues.js";
import type { Queryable } from "../../db/query.js";
import type { TurnState } from "../../db/turns.js";

export type HistoryLookup = (turn: TurnState, signal: AbortSignal) => Promise<readonly MonologueEntry[]>;

const cachedCharacters = 24_000_000;

/** A monologue only grows, so a turn reads just what is new. An erasure is the exception, and starts it afresh. */
export function cacheHistories(db: Queryable): HistoryLookup {
  const read = mergeMonologueReads(db);
  const cache = new LRUCache<string, MonologueSlice & { erasures: number }>({
    maxSize: cachedCharacters,
    sizeCalculation: ({ characters }) => characters,
  });

  return async ({ monologueId, actorId, lastSeq, erasures, latest }, signal) => {
    const cached = cache.get(monologueId);
    const known = cached?.erasures === erasures && cached.entries.length <= lastSeq ? cached : undefined;
    const afterSeq = known?.entries.length ?? 0;
    const atHand = latest?.filter(({ seq }) => seq > afterSeq) ?? [];
    const fresh =
      afterSeq + atHand.length === lastSeq
        ? { entries: atHand, characters: JSON.stringify(atHand).length }
        : await persist(() => read({ monologueId, actorId, afterSeq, lastSeq }), signal);
    const entries = known ? known.entries.concat(fresh.entries) : fresh.entries;
    cache.set(monologueId, { entries, erasures, characters: (known?.characters ?? 0) + fresh.characters });
    return entries;
  };
}
