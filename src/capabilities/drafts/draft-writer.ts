import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { limits } from "../../core/body.js";
import { type Log, loggable } from "../../core/log.js";
import type { Queryable } from "../../db/query.js";
import type { TurnState } from "../../db/turns.js";
import { type DraftChunk, pruneDrafts, writeDrafts } from "./storage.js";

const flushMs = 50;
/** How often to ask again whether anyone has begun to watch. */
const unwatchedMs = 500;
const pruneAfterMs = 1000;

/** The text of one model call. */
class Draft {
  readonly id = randomUUID();
  readonly turn: TurnState;
  readonly personId: string | undefined;
  text = "";
  isClosed = false;
  /** What the database has. */
  stored = { chunks: 0, length: 0 };
  /** Set while nobody is known to watch. */
  askAgainAt: number | undefined;

  constructor(turn: TurnState, personId: string | undefined) {
    this.turn = turn;
    this.personId = personId;
  }

  nextChunk(): DraftChunk {
    // Half a character would be stored as a broken one.
    const unsent = this.askAgainAt ? "" : this.text.slice(this.stored.length).replace(/[\uD800-\uDBFF]$/, "");
    const isBlank = this.stored.chunks === 0 && unsent.trim() === "";
    const { turn, personId } = this;
    return { turn, personId, draftId: this.id, position: this.stored.chunks, text: isBlank ? "" : unsent };
  }

  /** True if it has to be sent again even if no more text comes. An empty one only replaces the draft before it. */
  settle({ text }: DraftChunk, isWatched: boolean): boolean {
    const wasAsking = this.askAgainAt !== undefined;
    this.askAgainAt = isWatched ? undefined : Date.now() + unwatchedMs;
    if (isWatched && text) this.stored = { chunks: this.stored.chunks + 1, length: this.stored.length + text.length };
    return this.text !== "" && (wasAsking || !isWatched);
  }
}

export interface DraftSink {
  append(delta: string): void;
  /** Takes the draft from its viewers. Text that is appended afterwards starts another. */
  withdraw(): void;
  close(): void;
}

/**
 * Sends what all of a worker's models are writing in one statement. A step that ends within `flushMs` costs nothing.
 */
export class DraftWriter {
  readonly #db: Queryable;
  readonly #log: Log;
  readonly #unsent = new Set<Draft>();
  #isFlushing = false;
  #pruneTimer: NodeJS.Timeout | undefined;

  constructor(db: Queryable, log: Log) {
    this.#db = db;
    this.#log = log;
  }

  open(turn: TurnState, personId?: string): DraftSink {
    let draft: Draft | undefined;
    let isClosed = false;
    const close = (): void => {
      isClosed = true;
      // An empty one still has the draft before it to replace.
      if (draft?.text) this.#close(draft);
    };
    return {
      append: (delta) => {
        if (isClosed || typeof delta !== "string") return;
        draft ??= new Draft(turn, personId);
        if (draft.text.length > limits.bodyBytes) return;
        draft.text += delta;
        this.#queue(draft);
      },
      withdraw: () => {
        if (isClosed || !draft) return;
        this.#close(draft);
        draft = new Draft(turn, personId);
        this.#queue(draft);
      },
      close,
    };
  }

  #queue(draft: Draft): void {
    if (draft.isClosed) return;
    this.#unsent.add(draft);
    if (!this.#isFlushing) void this.#flushWhileUnsent();
  }

  #close(draft: Draft): void {
    draft.isClosed = true;
    this.#unsent.delete(draft);
    if (draft.stored.chunks === 0) return;
    this.#pruneTimer ??= setTimeout(() => {
      this.#pruneTimer = undefined;
      // Maintenance prunes whatever this misses.
      pruneDrafts(this.#db).catch(() => {});
    }, pruneAfterMs).unref();
  }

  async #flushWhileUnsent(): Promise<void> {
    this.#isFlushing = true;
    while (this.#unsent.size > 0) {
      await sleep(flushMs, undefined, { ref: false });
      // Questions wait for each other, so that any number of unwatched drafts cost one statement in `unwatchedMs`.
      const isAsking = [...this.#unsent].some(({ askAgainAt }) => askAgainAt && askAgainAt <= Date.now());
      const due = [...this.#unsent].filter(({ askAgainAt }) => isAsking || !askAgainAt);
      if (due.length > 0) await this.#flush(due);
    }
    this.#isFlushing = false;
  }

  async #flush(drafts: Draft[]): Promise<void> {
    for (const draft of drafts) this.#unsent.delete(draft);
    const chunks = drafts.map((draft) => draft.nextChunk());
    try {
      const watched = await writeDrafts(this.#db, chunks);
      for (const [index, draft] of drafts.entries()) {
        if (draft.settle(chunks[index] as DraftChunk, watched.has(draft.id))) this.#queue(draft);
      }
    } catch (error) {
      // A chunk may or may not have been stored, so these drafts stop where they are. Their messages still come.
      this.#log.warn(loggable(error), "Drafts could not be stored.");
      for (const draft of drafts) this.#close(draft);
    }
  }
}
