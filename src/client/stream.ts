import type { StreamFilters } from "../core/bridge.js";
import type { StreamEvent, Subscription } from "../core/records.js";
import type { Queryable } from "../db/query.js";
import { interval, Kernel, type UnboundKernel } from "./kernel.js";

export interface PullOptions {
  maxRows?: number;
  /** A connection in a transaction, whose commit acknowledges the rows. Without one, the pull itself does. */
  db?: Queryable;
}

export class Stream {
  readonly #kernel: UnboundKernel;

  constructor(kernel: UnboundKernel) {
    this.#kernel = kernel;
  }

  subscribe(name: string, filters: StreamFilters = {}): Promise<Subscription> {
    const { types, tenantId, conversationId, includeMonologues } = filters;
    return this.#kernel.one("stream_subscribe", { name, types, tenantId, conversationId, includeMonologues });
  }

  pull(name: string, { maxRows, db }: PullOptions = {}): Promise<StreamEvent[]> {
    return (db ? new Kernel(db, {}) : this.#kernel).many("stream_pull", { name, maxRows });
  }

  unsubscribe(name: string): Promise<void> {
    return this.#kernel.run("stream_unsubscribe", { name });
  }

  setRetention(milliseconds: number): Promise<void> {
    return this.#kernel.run("stream_set_retention", { retention: interval(milliseconds) });
  }
}
