import type { LiveEvent } from "../../core/live.js";
import type { LinkedMessage } from "../../core/records.js";
import type { Draft, Snapshot } from "./feed.js";

/** What a message adds to a draft of it. Undefined if it says something else, as after a retry or a failure. */
export function restOf({ body }: LinkedMessage, drafted: string): string | undefined {
  const text = body.parts
    .map((part) => (part.type === "text" ? part.text : ""))
    .join("")
    .trimStart();
  return text.startsWith(drafted.trim()) ? text.slice(drafted.trimStart().length) : undefined;
}

/** What one viewer has been told, from which follows what it has yet to be told. */
export class Shown {
  /** Every message of the timeline up to this seq has been sent. */
  seq: number;
  readonly #drafts = new Map<string, Draft>();
  #turns = "[]";
  #erasedSeqs: number[] = [];
  #losses: number | undefined;

  constructor(afterSeq: number) {
    this.seq = afterSeq;
  }

  /** Goes back if the database no longer has all that was sent. */
  lost({ lastSeq, keptSeqs }: Snapshot): LiveEvent[] {
    const afterSeq = Math.min(lastSeq, ...keptSeqs.slice(this.#losses ?? keptSeqs.length));
    this.#losses = keptSeqs.length;
    if (afterSeq >= this.seq) return [];
    this.seq = afterSeq;
    this.#erasedSeqs = this.#erasedSeqs.filter((seq) => seq <= afterSeq);
    return [{ event: "lost", data: { afterSeq } }];
  }

  messages(page: LinkedMessage[]): LiveEvent[] {
    return page.flatMap((message): LiveEvent[] => {
      this.seq = message.seq;
      const draft = this.#drafts.get(message.turnId ?? "");
      const ending = draft && this.#end(draft, restOf(message, draft.text) === undefined ? null : message.id);
      return [...(ending ? [ending] : []), { event: "message", data: message }];
    });
  }

  /** The rest of a snapshot, once all of its messages have been sent. The drafts' text may be left for later. */
  rest({ lastSeq, erasedSeqs, turns, drafts }: Snapshot, withText: boolean): LiveEvent[] {
    this.seq = Math.max(this.seq, lastSeq);
    const events: LiveEvent[] = [];
    if (erasedSeqs !== this.#erasedSeqs) {
      const known = new Set(this.#erasedSeqs);
      const seqs = erasedSeqs.filter((seq) => !known.has(seq));
      if (seqs.length > 0) events.push({ event: "erased", data: { seqs } });
      this.#erasedSeqs = erasedSeqs;
    }
    for (const shown of this.#drafts.values()) {
      if (!drafts.some(({ id }) => id === shown.id)) events.push(this.#end(shown, null));
    }
    if (JSON.stringify(turns) !== this.#turns) {
      this.#turns = JSON.stringify(turns);
      events.push({ event: "turns", data: { turns } });
    }
    for (const draft of withText ? drafts : []) {
      const { id, turnId, participantId, text } = draft;
      const offset = this.#drafts.get(turnId)?.text.length ?? 0;
      if (offset < text.length)
        events.push({ event: "draft", data: { id, turnId, participantId, offset, text: text.slice(offset) } });
      this.#drafts.set(turnId, draft);
    }
    return events;
  }

  #end({ id, turnId }: Draft, messageId: string | null): LiveEvent {
    this.#drafts.delete(turnId);
    return { event: "draft-end", data: { id, messageId } };
  }
}
