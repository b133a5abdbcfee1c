import { LRUCache } from "lru-cache";
import type { AgentDefinition } from "../../../agents/config.js";
import type { Part } from "../../../core/body.js";
import { heapBytes } from "../../../core/heap-bytes.js";
import type { MonologueEntry } from "../../../core/monologue.js";
import { retryTransient } from "../../../db/faults.js";
import { type MonologueRange, mergeMonologueReads, readMonologuePage } from "../../../db/monologues.js";
import type { Queryable } from "../../../db/query.js";
import type { TurnChange, TurnState } from "../../../db/turns.js";
import type { TurnScope } from "../scope.js";
import { Setback, setback } from "../setback.js";

type Entries = readonly MonologueEntry[];
type Reader = Pick<TurnScope, "turn" | "signal" | "memory">;

export interface Histories {
  /** The turn's monologue, or just its beginning when it takes more than `heldBytes`. */
  of(reader: Reader): Promise<Entries>;
  pagesAfter(afterSeq: number, reader: Reader): AsyncIterable<Entries>;
}

/** How much of its monologue one turn holds in memory. */
export const heldBytes = 32_000_000;
/** What a full page of text can take. */
const pageBytes = 4_200_000;

interface Held {
  entries: Entries;
  bytes: number;
}

/** Its forum was deleted after the turn was claimed, which is no fault to log. */
class MonologueGone extends Setback {
  override isRoutine = true;

  changeFor(turn: TurnState, definition: AgentDefinition): TurnChange {
    return setback(new Error(this.message), turn, definition);
  }
}

const nothing: Held = { entries: [], bytes: 0 };
const keyOf = ({ turn }: Reader): string => `${turn.epoch} ${turn.monologueId}`;

export interface HistorySources {
  db: Queryable;
  /** For statements that may be large. */
  bulkDb(tenantId: string): Queryable;
  cachedBytes: number;
}

/** A monologue only grows, so a turn reads just what is new. A new `historyVersion` starts it afresh. */
export function cacheHistories({ db, bulkDb, cachedBytes }: HistorySources): Histories {
  const readShort = mergeMonologueReads(db);
  const cache = new LRUCache<string, Held & { historyVersion: number }>({
    maxSize: cachedBytes,
    sizeCalculation: ({ bytes }) => bytes || 1,
  });
  const originals = new LRUCache<string, WeakRef<Part[]>>({ max: 10_000 });

  /** The copies of one message in many branches' monologues hold one text between them. */
  function shareText(entries: Entries): Entries {
    for (const { body, trace } of entries) {
      if (trace.wholeIn === undefined || body.parts.length === 0) continue;
      body.parts = originals.get(trace.wholeIn)?.deref() ?? body.parts;
      originals.set(trace.wholeIn, new WeakRef(body.parts));
    }
    return entries;
  }

  async function readPage(afterSeq: number, reader: Reader): Promise<Entries> {
    const read = () => readMonologuePage(bulkDb(reader.turn.tenantId), rangeAfter(afterSeq, reader));
    const page = await retryTransient(read, reader.signal);
    if (page.length === 0) throw new MonologueGone("transient", "The monologue has been deleted");
    return shareText(page);
  }

  /** What is new, or its beginning, if that is at hand or quick to read beside other turns' entries. */
  async function readQuickly(afterSeq: number, reader: Reader): Promise<Entries> {
    const atHand = reader.turn.latest?.filter(({ seq }) => seq > afterSeq) ?? [];
    if (afterSeq + atHand.length === reader.turn.lastSeq) return atHand;
    return shareText(await retryTransient(() => readShort(rangeAfter(afterSeq, reader)), reader.signal));
  }

  /** The history, as far as it can be had without waiting for memory. A turn that has to wait holds none of this. */
  async function start(reader: Reader): Promise<Held> {
    const { turn, memory } = reader;
    const cached = cache.get(keyOf(reader));
    const isCurrent = cached?.historyVersion === turn.historyVersion && cached.entries.length <= turn.lastSeq;
    const known = isCurrent && memory.holdIfFree("history", cached.bytes) ? cached : nothing;
    if (known.entries.length === turn.lastSeq || known.bytes > heldBytes) return known;
    const fresh = await readQuickly(known.entries.length, reader);
    const bytes = known.bytes + heapBytes(fresh);
    return memory.holdIfFree("history", bytes) ? { entries: known.entries.concat(fresh), bytes } : known;
  }

  const of: Histories["of"] = async (reader) => {
    const { turn, signal, memory } = reader;
    let { entries, bytes } = await start(reader);
    while (entries.length < turn.lastSeq && bytes <= heldBytes) {
      await memory.hold("history", bytes + pageBytes, signal);
      let page: Entries | undefined = await readPage(entries.length, reader);
      const needed = bytes + heapBytes(page);
      // Many small values take far more room than their text. The page is read again once there is that much.
      if (!memory.holdIfFree("history", needed)) {
        page = undefined;
        await memory.hold("history", needed, signal);
      }
      entries = entries.concat(page ?? (await readPage(entries.length, reader)));
      bytes = needed;
    }
    cache.set(keyOf(reader), { entries, bytes, historyVersion: turn.historyVersion });
    return entries;
  };

  const pagesAfter: Histories["pagesAfter"] = async function* (afterSeq, reader) {
    // Whoever goes through the pages keeps as much of them as of the beginning.
    await reader.memory.hold("later pages", heldBytes + pageBytes, reader.signal);
    for (let seq = afterSeq; seq < reader.turn.lastSeq; ) {
      const entries = await readPage(seq, reader);
      seq += entries.length;
      yield entries;
    }
  };

  return { of, pagesAfter };
}

function rangeAfter(afterSeq: number, { turn: { monologueId, actorId, lastSeq } }: Reader): MonologueRange {
  return { monologueId, actorId, afterSeq, lastSeq };
}
