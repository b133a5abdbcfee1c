import { isBatchFault } from "./faults.js";
import { EncodedJson } from "./json-argument.js";

export interface Pending<Item, Result> {
  item: Item;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

/** Larger batches cost little less for each item, and leave the next stage idle for longer. */
const maxItems = 80;
const maxCharacters = 2_000_000;

/** Removes one statement's worth from the front of a queue. */
export function takeBatch<Entry extends Pending<{ json: string }, never>>(queue: Entry[]): Entry[] {
  let count = 0;
  for (let characters = 0; count < queue.length && count < maxItems && characters < maxCharacters; count++) {
    characters += (queue[count] as Entry).item.json.length;
  }
  return queue.splice(0, count);
}

export function jsonArray(batch: readonly Pending<{ json: string }, never>[]): EncodedJson {
  return new EncodedJson(`[${batch.map(({ item }) => item.json).join(",")}]`);
}

/** Sends a batch. If the database refuses it, it is halved until only the item at fault is rejected. */
export async function sendIsolating<Entry extends Pending<unknown, never>>(
  batch: Entry[],
  send: (batch: Entry[]) => Promise<void>,
): Promise<void> {
  try {
    await send(batch);
  } catch (error) {
    if (batch.length === 1 || !isBatchFault(error)) {
      for (const { reject } of batch) reject(error);
      return;
    }
    const half = batch.length >> 1;
    await sendIsolating(batch.slice(0, half), send);
    await sendIsolating(batch.slice(half), send);
  }
}

/** Merges concurrent calls: a lone one goes at once, and those that arrive meanwhile share the next statement. */
export class Batcher<Item extends { json: string }, Result> {
  readonly #queue: Pending<Item, Result>[] = [];
  readonly #send: (batch: Pending<Item, Result>[]) => Promise<void>;
  #draining: Promise<void> | undefined;

  /** `send` settles each entry of the batch, or throws having settled none. */
  constructor(send: (batch: Pending<Item, Result>[]) => Promise<void>) {
    this.#send = send;
  }

  add(item: Item): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#queue.push({ item, resolve, reject });
      this.#draining ??= this.#drain();
    });
  }

  async drained(): Promise<void> {
    await this.#draining;
  }

  async #drain(): Promise<void> {
    do {
      // Lets the callers that the last batch resumed join this one.
      await new Promise(setImmediate);
      await sendIsolating(takeBatch(this.#queue), this.#send);
    } while (this.#queue.length > 0);
    this.#draining = undefined;
  }
}

/** For a function that answers each entry with at most one row, whose `item` counts the entries from 0. */
export function numberedBatcher<Row>(
  send: (batch: Pending<{ json: string }, never>[]) => Promise<(Row & { item: number })[]>,
): Batcher<{ json: string }, Row | undefined> {
  return new Batcher(async (batch) => {
    const rows = new Map((await send(batch)).map(({ item, ...row }) => [item, row as Row]));
    for (const [index, { resolve }] of batch.entries()) resolve(rows.get(index));
  });
}
