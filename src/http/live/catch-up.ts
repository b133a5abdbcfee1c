import type { LiveEvent } from "../../core/live.js";
import type { Hold } from "../shares/memory.js";
import { draftBytes, type Feed, type Snapshot } from "./feed.js";
import { Shown } from "./shown.js";

const retryMs = 100;

/**
 * Brings one viewer up to a snapshot a page at a time, so that one who is far behind is checked again before each.
 * What it gives counts against the viewer's share until it has been sent, and it waits while that has no room.
 */
export class CatchUp {
  readonly #feed: Feed;
  readonly #hold: Hold;
  readonly #shown: Shown;
  #heldBytes = 0;
  /** The size of the page that there was no room for. It is not read again until there is. */
  #wantedBytes = 0;
  #pauseMs: number | undefined;

  constructor(feed: Feed, hold: Hold, afterSeq: number) {
    this.#feed = feed;
    this.#hold = hold;
    this.#shown = new Shown(afterSeq);
  }

  get seq(): number {
    return this.#shown.seq;
  }

  lost(snapshot: Snapshot): LiveEvent[] {
    return this.#shown.lost(snapshot);
  }

  async next(snapshot: Snapshot): Promise<LiveEvent[]> {
    const shown = this.#shown;
    if (!this.#holdExactly(this.#wantedBytes)) return [];
    const isBehind = shown.seq < snapshot.lastSeq;
    const { messages, bytes } = isBehind
      ? await this.#feed.read(shown.seq, snapshot.lastSeq)
      : { messages: [], bytes: 0 };
    this.#wantedBytes = bytes;
    if (!this.#holdExactly(bytes)) return [];
    this.#wantedBytes = 0;

    const events = shown.messages(messages);
    const hasMore = messages.length > 0 && shown.seq < snapshot.lastSeq;
    // A page that counts is followed at once by another update, which takes its place in the readers' variables.
    if (hasMore || bytes > 0) this.#pauseMs = 0;
    if (hasMore) return events;
    const canDraft = this.#holdExactly(bytes + draftBytes(snapshot));
    return [...events, ...shown.rest(snapshot, canDraft)];
  }

  /** Call it when the last events have gone out. It says how soon to ask for more, unless that can wait for news. */
  sent(): number | undefined {
    this.#holdExactly(0);
    const pauseMs = this.#pauseMs;
    this.#pauseMs = undefined;
    return pauseMs;
  }

  #holdExactly(bytes: number): boolean {
    const fits = this.#hold.tryTake(bytes - this.#heldBytes);
    if (fits) this.#heldBytes = bytes;
    else this.#pauseMs = retryMs;
    return fits;
  }
}
