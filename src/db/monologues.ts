import type { MonologueEntry } from "../core/monologue.js";
import { Batcher, jsonArray } from "./batcher.js";
import { jsonb, type Queryable, query, queryOne } from "./query.js";

export interface MonologueRange {
  monologueId: string;
  actorId: string;
  afterSeq: number;
  lastSeq: number;
}

export interface MonologueSlice {
  entries: MonologueEntry[];
  /** The length of the entries as JSON. */
  characters: number;
}

/** Reads the first page of a range, for many monologues in one statement. */
export function mergeMonologueReads(db: Queryable): (range: MonologueRange) => Promise<MonologueSlice> {
  const batcher = new Batcher<{ json: string }, MonologueSlice>(async (batch) => {
    const rows = await query<{ entries: string }>(db, "select entries::text from yoke_private.monologues_read($1)", [
      jsonArray(batch),
    ]);
    for (const [index, { entries }] of rows.entries()) {
      batch[index]?.resolve({ entries: JSON.parse(entries), characters: entries.length });
    }
  });
  return (range) => batcher.add({ json: jsonb(range) });
}

export async function monologuesBehindSummary(db: Queryable, monologueId: string): Promise<string[]> {
  const rows = await query<{ id: string }>(db, "select id from yoke_private.monologues_behind_summary($1) id", [
    monologueId,
  ]);
  return rows.map(({ id }) => id);
}

/** One page. It is empty after the last. */
export async function summarisedEntries(
  db: Queryable,
  monologueId: string,
  actorId: string,
  afterSeq: number,
): Promise<MonologueEntry[]> {
  const sql = "select coalesce(yoke_private.monologue_summarised($1, $2, $3), '[]') as entries";
  return (await queryOne<{ entries: MonologueEntry[] }>(db, sql, [monologueId, actorId, afterSeq])).entries;
}

export async function unseenSeqs(
  db: Queryable,
  monologueId: string,
  turnId: string,
  lastSeq: number,
): Promise<number[]> {
  const sql = "select yoke_private.monologue_unseen($1, $2, $3) as seqs";
  return (await queryOne<{ seqs: number[] }>(db, sql, [monologueId, turnId, lastSeq])).seqs;
}
