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

/** Reads the first megabyte of a range. */
export async function readMonologuePage(db: Queryable, range: MonologueRange): Promise<MonologueEntry[]> {
  const [page] = await call(db, "yoke_private.monologues_read", { reads: [range] });
  return parseJson(page?.entries ?? "[]");
}

/** Reads the start of a range, for many monologues in one statement. Those for which it has no room get nothing. */
export function mergeMonologueReads(db: Queryable): (range: MonologueRange) => Promise<MonologueEntry[]> {
  const batcher = new Batcher<{ json: string }, MonologueEntry[]>(async (batch) => {
    const pages = await call(db, "yoke_private.monologues_read", { reads: jsonArray(batch), pageBytes: 32_000 });
    for (const [index, { resolve }] of batch.entries()) resolve(parseJson(pages[index]?.entries ?? "[]"));
  });
  return (range) => batcher.add({ json: jsonb(range) });
}
