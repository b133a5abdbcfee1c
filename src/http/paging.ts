import { z } from "zod";
import { queryInteger } from "./input.js";

export const pageQuery = {
  cursor: z.string().optional().describe("The nextCursor of the page before."),
  limit: queryInteger.min(1).default(100).describe("At most 1000."),
};

export interface Page<Item> {
  items: Item[];
  nextCursor: string | null;
}

export function pageSchema<Item>(item: z.ZodType<Item>): z.ZodType<Page<Item>> {
  return z.object({ items: z.array(item), nextCursor: z.string().nullable() });
}

/** A page of rows that are read on from the id of the last one. */
export function page<Item extends { id: string | number }>(
  items: Item[],
  limit = Number.POSITIVE_INFINITY,
): Page<Item> {
  return { items, nextCursor: items.length < limit ? null : String(items.at(-1)?.id) };
}
