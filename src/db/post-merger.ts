import { setTimeout as sleep } from "node:timers/promises";
import { type BodyInput, limits } from "../core/body.js";
import { isErrorCode, YokeError } from "../core/errors.js";
import type { Message, Relation } from "../core/records.js";
import { Batcher, jsonArray, type Pending, sendIsolating, takeBatch } from "./batcher.js";
import { call } from "./call.js";
import type { Narrowed } from "./narrowed.js";
import { jsonb, type Queryable } from "./query.js";

export interface Post {
  tenantId: string;
  conversationId: string;
  authorParticipantId?: string | null;
  body: BodyInput;
  type?: string;
  relations?: readonly Relation[];
  branchId?: string | null;
  asActorId?: string;
}

type Entry = Pending<{ json: string; lane: string }, Message>;
type Outcome = Message &
  Narrowed<"yoke.conversation_post_messages", { item: number; errorCode: string | null; error: string | null }>;

/**
 * Sends concurrent posts as one statement, which never waits for a lock. Posts to a conversation that another
 * transaction holds move to a lane of their own, where they keep their order and delay nobody else.
 */
export class PostMerger {
  readonly #db: Queryable;
  readonly #batcher = new Batcher<Entry["item"], Message>((batch) => this.#sendFresh(batch));
  readonly #lanes = new Map<string, { queue: Entry[]; done: Promise<void> }>();
  #spareConnections: number;

  /** Lanes may keep up to `spareConnections` waiting for locks. The others poll. */
  constructor(db: Queryable, spareConnections: number) {
    this.#db = db;
    this.#spareConnections = spareConnections;
  }

  async post(post: Post): Promise<Message> {
    const json = jsonb(post);
    // SQL would refuse it too, but only after the posts merged with it had waited for the upload.
    if (json.length > 2 * limits.bodyBytes) {
      throw new YokeError("YK413", `body is over ${2 * limits.bodyBytes} bytes long; the limit is 1048576 (1 MiB)`);
    }
    return this.#batcher.add({ json, lane: `${post.conversationId} ${post.tenantId}` });
  }

  async drained(): Promise<void> {
    await this.#batcher.drained();
    await Promise.all([...this.#lanes.values()].map(({ done }) => done));
  }

  async #sendFresh(batch: Entry[]): Promise<void> {
    const fresh = batch.filter((entry) => !this.#lanes.get(entry.item.lane)?.queue.push(entry));
    for (const entry of await this.#send(fresh, false)) {
      const { lane } = entry.item;
      if (this.#lanes.get(lane)?.queue.push(entry)) continue;
      const queue = [entry];
      this.#lanes.set(lane, { queue, done: this.#runLane(lane, queue) });
    }
  }

  async #runLane(lane: string, queue: Entry[]): Promise<void> {
    await new Promise(setImmediate);
    for (let delayMs = 2; queue.length > 0; ) {
      const wait = this.#spareConnections > 0;
      this.#spareConnections -= Number(wait);
      const busy = await this.#send(takeBatch(queue), wait);
      this.#spareConnections += Number(wait);
      queue.unshift(...busy);
      delayMs = busy.length > 0 ? Math.min(2 * delayMs, 100) : 2;
      if (busy.length > 0) await sleep(delayMs);
    }
    this.#lanes.delete(lane);
  }

  /** Settles what it can, and returns the posts that must be sent again. */
  async #send(entries: Entry[], wait: boolean): Promise<Entry[]> {
    const busy = new Set<Entry>();
    await sendIsolating(entries, async (part) => {
      // When a batch is split, its later part must not overtake what the earlier one left waiting.
      const held = new Set([...busy].map(({ item }) => item.lane));
      const batch = part.filter(({ item }) => !held.has(item.lane));
      for (const entry of part) if (held.has(entry.item.lane)) busy.add(entry);
      if (batch.length === 0) return;
      const sent = call(this.#db, "yoke.conversation_post_messages", { posts: jsonArray(batch), wait });
      const outcomes = await (sent as Promise<Outcome[]>).catch((error: { code?: string }) => {
        if (error.code !== "55P03") throw error;
        return batch.map((_, item) => ({ item, errorCode: error.code }) as Outcome);
      });
      for (const { item, errorCode, error, ...message } of outcomes) {
        const entry = batch[item] as Entry;
        if (errorCode === null) entry.resolve(message);
        else if (isErrorCode(errorCode)) entry.reject(new YokeError(errorCode, String(error)));
        else busy.add(entry);
      }
    });
    return entries.filter((entry) => busy.has(entry));
  }
}
