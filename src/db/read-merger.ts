import type { Message } from "../core/records.js";
import { Batcher, jsonArray } from "./batcher.js";
import { call } from "./call.js";
import type { Narrowed } from "./narrowed.js";
import { jsonb, type Queryable } from "./query.js";

export interface Read {
  tenantId: string;
  conversationId: string;
  viewerActorId: string;
  branchId?: string | null;
  afterSeq: number;
  /** The message at `afterSeq`. If the database has lost it, the page begins after the last one that was kept. */
  afterId?: string;
}

type Polled = Message & Narrowed<"yoke.conversation_poll_messages", { item: number }>;

export const readPageRows = 100;

/** Reads the next page for many watchers in one statement. Gives null for a read that is not allowed. */
export function mergeReads(db: Queryable): (read: Read) => Promise<Message[] | null> {
  const batcher = new Batcher<{ json: string }, Message[] | null>(async (batch) => {
    const rows = await call(db, "yoke.conversation_poll_messages", { reads: jsonArray(batch), maxRows: readPageRows });
    const pages: (Message[] | null)[] = batch.map(() => []);
    for (const { item, ...message } of rows as Polled[]) {
      if (message.id === null) pages[item] = null;
      else pages[item]?.push(message);
    }
    for (const [index, { resolve }] of batch.entries()) resolve(pages[index] ?? null);
  });
  return (read) => batcher.add({ json: jsonb(read) });
}
