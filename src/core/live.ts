import type { LinkedMessage } from "./records.js";

/** A turn as the people in its forum may know it. */
export interface LiveTurn {
  id: string;
  /** The agent's stint. */
  participantId: string;
  status: "queued" | "running" | "waiting";
}

/** The data of each event on a conversation's stream, by the event's name. */
export interface LiveEventData {
  message: LinkedMessage;
  /** More text of a step that a model is writing. The first event of a draft has offset 0. */
  draft: { id: string; turnId: string; participantId: string; offset: number; text: string };
  /** The draft is replaced by the message that follows or, with a null messageId, withdrawn. */
  "draft-end": { id: string; messageId: string | null };
  /** Every turn that is under way. */
  turns: { turns: LiveTurn[] };
  erased: { seqs: number[] };
  /** The database has lost the messages after this seq, and their numbers will be used again. */
  lost: { afterSeq: number };
}

export type LiveEvent = {
  [Name in keyof LiveEventData]: { event: Name; data: LiveEventData[Name] };
}[keyof LiveEventData];
