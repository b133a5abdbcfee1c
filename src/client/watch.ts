import type { Message } from "../core/records.js";
import { isTransient } from "../db/faults.js";
import { readPageRows } from "../db/read-merger.js";
import type { WatchHub } from "./watch-hub.js";

export interface WatchOptions {
  viewerActorId: string;
  /** Default: 0, the start of the transcript. */
  afterSeq?: number;
  branchId?: string | null;
  /** Aborting ends the loop without an error. */
  signal?: AbortSignal;
}

/**
 * Yields each message once, in order. Notifications only say when to read, so a lost one costs time and nothing else.
 */
export async function* watchMessages(
  hub: WatchHub,
  conversationId: string,
  { afterSeq = 0, signal }: WatchOptions,
  readAfter: (seq: number, id: string | undefined) => Promise<Message[]>,
): AsyncGenerator<Message, void> {
  const watcher = hub.add(conversationId, afterSeq);
  const wake = (): void => watcher.wakeup.set();
  signal?.addEventListener("abort", wake);
  let hasRead = false;
  let lastId: string | undefined;
  try {
    while (!hub.isClosed && !signal?.aborted) {
      watcher.wakeup.clear();
      const page = await readAfter(watcher.cursor, lastId).catch((error: unknown) => {
        // A watch that has worked outlasts an outage. One that never has reports what is wrong.
        if (hub.isClosed || (hasRead && isTransient(error))) return [];
        throw error;
      });
      hasRead = true;
      watcher.cursor = page.at(-1)?.seq ?? watcher.cursor;
      lastId = page.at(-1)?.id ?? lastId;
      for (const message of page) {
        if (signal?.aborted) return;
        yield message;
      }
      if (page.length < readPageRows) await watcher.wakeup.wait();
    }
  } finally {
    signal?.removeEventListener("abort", wake);
    hub.remove(conversationId, watcher);
  }
}
