import { z } from "zod";
import { id, queryIntegerFrom } from "./input.js";
import { readWhatFits } from "./shares/results.js";

const paging = {
  cursor: id.optional().describe("The nextCursor of the page before."),
  limit: queryIntegerFrom(1).default(100).describe("At most 1000. A page of large rows ends early."),
};

export interface Page<Item> {
  items: Item[];
  nextCursor: string | null;
}

/** The query of a list: `cursor`, `limit` and the filters given, which may replace the cursor's schema. */
export function pageQuery<Filters extends z.ZodRawShape>(filters: Filters) {
  return z.strictObject(paging).extend(filters);
}

export function pageSchema<Item>(item: z.ZodType<Item>): z.ZodType<Page<Item>> {
  return z.object({ items: z.array(item), nextCursor: z.string().nullable() });
}

/** Reads a list that goes on from the id of its last row, in whichever direction it runs. */
export async function readPage<Query extends { cursor?: unknown; limit: number }, Item extends { id: string | number }>(
  query: Query,
  list: (page: Query & { afterId: Query["cursor"]; beforeId: Query["cursor"]; maxRows: number }) => Promise<Item[]>,
): Promise<Page<Item>> {
  const from = { ...query, afterId: query.cursor, beforeId: query.cursor };
  const { items, maxRows } = await readWhatFits(query.limit, (maxRows) => list({ ...from, maxRows }));
  return { items, nextCursor: items.length < maxRows ? null : String(items.at(-1)?.id) };
}

export async function onlyPage<Item>(items: Promise<Item[]>): Promise<Page<Item>> {
  return { items: await items, nextCursor: null };
}
