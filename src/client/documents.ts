import type { Citation, DocumentRecord, Passage } from "../core/records.js";
import type { Kernel } from "./kernel.js";
import type { OldestFirst } from "./paging.js";

export interface DocumentContent {
  title: string;
  /** Markdown or plain text. */
  body: string;
  url?: string | null;
}

export class Documents {
  readonly #kernel: Kernel;

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  /** Stores a document, in place of any that has this key. The same content again changes nothing. */
  put(collection: string, key: string, { title, body, url }: DocumentContent): Promise<DocumentRecord> {
    return this.#kernel.one("document_put", { collection, key, title, body, url });
  }

  /** Says whether there was such a document. */
  async delete(collection: string, key: string): Promise<boolean> {
    return (await this.#kernel.one("document_delete", { collection, key })) === true;
  }

  list({ collection, afterId, maxRows }: { collection?: string } & OldestFirst = {}): Promise<DocumentRecord[]> {
    return this.#kernel.many("document_list", { collection, afterId, maxRows });
  }

  /** The passages that best answer a question in plain words, best first. Default: 10, of all collections. */
  search(query: string, options: { collections?: readonly string[]; maxRows?: number } = {}): Promise<Passage[]> {
    const { collections, maxRows } = options;
    return this.#kernel.many("document_search", { query, collections: collections && [...collections], maxRows });
  }
}

export class Citations {
  readonly #kernel: Kernel;

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  list(conversationId: string, options: { messageId?: string } & OldestFirst = {}): Promise<Citation[]> {
    const { messageId, afterId, maxRows } = options;
    return this.#kernel.many("citation_list", { conversationId, messageId, afterId, maxRows });
  }
}
