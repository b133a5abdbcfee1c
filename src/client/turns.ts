import type { Finding, Turn } from "../core/records.js";
import type { Kernel } from "./kernel.js";
import type { NewestFirst } from "./paging.js";

export class Turns {
  readonly #kernel: Kernel;

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  /** The turns that took or wrote a message, one for each agent. */
  forMessage(messageId: string): Promise<Turn[]> {
    return this.#kernel.many("turn_for_message", { messageId });
  }

  /** Why a message got its answer or got none, a line for each thing that each agent did. */
  explain(messageId: string): Promise<Finding[]> {
    return this.#kernel.many("turn_explain", { messageId });
  }

  cancel(turnId: string): Promise<Turn> {
    return this.#kernel.one("turn_cancel", { turnId });
  }

  retry(turnId: string): Promise<Turn> {
    return this.#kernel.one("turn_retry", { turnId });
  }

  get(turnId: string): Promise<Turn> {
    return this.#kernel.one("turn_get", { turnId });
  }

  /** Name a forum, or any status but `done`. */
  list(options: { conversationId?: string; status?: Turn["status"] } & NewestFirst): Promise<Turn[]> {
    const { conversationId, status, beforeId, maxRows } = options;
    return this.#kernel.many("turn_list", { conversationId, status, beforeId, maxRows });
  }
}
