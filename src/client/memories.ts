import type { Memory } from "../core/records.js";
import type { Kernel } from "./kernel.js";
import type { NewestFirst } from "./paging.js";

export class Memories {
  readonly #kernel: Kernel;

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  /** Replaces what the person had under this key. Erasing the source message erases the memory. */
  put(actorId: string, key: string, text: string, options: { sourceMessageId?: string } = {}): Promise<Memory> {
    return this.#kernel.one("memory_put", { actorId, key, text, sourceMessageId: options.sourceMessageId });
  }

  delete(actorId: string, key: string): Promise<void> {
    return this.#kernel.run("memory_delete", { actorId, key });
  }

  list(actorId: string, { beforeId, maxRows }: NewestFirst = {}): Promise<Memory[]> {
    return this.#kernel.many("memory_list", { actorId, beforeId, maxRows });
  }
}
