import { parseJson } from "../core/json.js";
import type { MonologueEntry } from "../core/monologue.js";
import { Batcher, jsonArray } from "./batcher.js";
import { call } from "./call.js";
import { jsonb, type Queryable } from "./query.js";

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
    const pages = await call(db, "yoke_private.monologues_read", { reads: jsonArray(batch) });
    for (const [index, page] of pages.entries()) {
      const entries = page.entries ?? "[]";
      batch[index]?.resolve({ entries: parseJson(entries), characters: entries.length });
    }
  });
  return (range) => batcher.add({ json: jsonb(range) });
}
