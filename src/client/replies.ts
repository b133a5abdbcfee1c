import type { HeldReply, Turn } from "../core/records.js";
import type { Kernel } from "./kernel.js";
import type { NewestFirst } from "./paging.js";

export class Replies {
  readonly #kernel: Kernel;

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  listHeld(options: { conversationId?: string } & NewestFirst = {}): Promise<HeldReply[]> {
    const { conversationId, beforeId, maxRows } = options;
    return this.#kernel.many("reply_list_held", { conversationId, beforeId, maxRows });
  }

  /** Sends a held reply, edited if `text` is given, and lets its calls run. */
  release(replyId: string, { decidedBy, text }: { decidedBy: string; text?: string }): Promise<Turn> {
    return this.#kernel.one("reply_release", { replyId, decidedBy: decidedBy ?? null, text });
  }

  /** Drops a held reply, and cancels its turn. */
  discard(replyId: string, { decidedBy }: { decidedBy: string }): Promise<Turn> {
    return this.#kernel.one("reply_discard", { replyId, decidedBy: decidedBy ?? null });
  }
}
