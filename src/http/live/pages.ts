import type { LinkedMessage } from "../../core/records.js";
import type { Timeline } from "../../db/activity.js";
import { Hold } from "../shares/memory.js";
import { readWhatFits } from "../shares/results.js";
import type { FeedSources } from "./feed.js";

export interface Page {
  messages: LinkedMessage[];
  /** The memory that it takes, or 0 if that is not worth counting. */
  bytes: number;
}

const pageRows = 100;

/** Reads one timeline's messages. Viewers that have kept up all ask for the same page, and share one read of it. */
export class Pages {
  readonly #sources: Pick<FeedSources, "database" | "memory">;
  readonly #timeline: Timeline;
  #last: { range: string; page: Promise<Page> } | undefined;

  constructor(sources: Pick<FeedSources, "database" | "memory">, timeline: Timeline) {
    this.#sources = sources;
    this.#timeline = timeline;
  }

  read(afterSeq: number, throughSeq: number): Promise<Page> {
    const range = `${afterSeq}-${throughSeq}`;
    if (this.#last?.range !== range) this.#last = { range, page: this.#read(afterSeq, throughSeq + 1) };
    return this.#last.page;
  }

  /** A page may be out of date once the timeline has been polled again. */
  forget(): void {
    this.#last = undefined;
  }

  async #read(afterSeq: number, beforeSeq: number): Promise<Page> {
    const { tenantId, conversationId, branchId } = this.#timeline;
    const hold = new Hold(this.#sources.memory, { tenantId });
    const { conversations } = this.#sources.database.tenant({ tenantId, hold, isRead: true });
    try {
      const { items } = await readWhatFits(pageRows, (maxRows) =>
        conversations.transcript(conversationId, { branchId, afterSeq, beforeSeq, maxRows }),
      );
      // From here on, a page that counts is kept only by the viewers that have room for it.
      if (hold.bytes > 0) this.forget();
      return { messages: items, bytes: hold.bytes };
    } finally {
      hold.close();
    }
  }
}
