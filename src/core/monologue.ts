import type { Body } from "./body.js";
import type { Quote } from "./model.js";

/** Says that a message may repeat what is one person's own, and what `memory_view` gave when it was written. */
export interface PersonalMark {
  personId: string;
  forgotten?: number;
  /** Set if it may repeat something from another of the person's forums. */
  departures?: number;
  /** The id of the newest memory that a step was shown, and how many it was shown. */
  through?: string;
  shown?: number;
}

/** What the engine records about a monologue message. Callers cannot write it. */
export interface Trace {
  /** The speaker's display name when the message arrived. */
  author?: string;
  /** The speaker's time zone when the message arrived. */
  timeZone?: string;
  /** Set when the speaker is not a person. */
  authorKind?: "agent" | "system";
  /** The speaker posted under a stint as staff. */
  staff?: true;
  /** The speaker of a message posted straight to the monologue. A copy has `meta.sourceActorId` instead. */
  actorId?: string;
  /** The forum type of a copy, unless it was `message`. */
  sourceType?: string;
  /** The forum message that a copy replies to, edits or reacts to. */
  targetMessageId?: string;
  /** Follow-up input is hidden from the steps of this turn, which was under way when it arrived. */
  heldBy?: string;
  /** Only a turn whose requester is its asker may take this input, and it is hidden from others until then. */
  ownTurn?: true;
  /** When such input had to wait, the lowest `sawSeq` of a step that saw it. */
  shownFrom?: number;
  /** The input was open when this agent took over from another. */
  handedOver?: true;
  /** The last `seq` that a step's prompt was built from. Without it, the step saw everything before it. */
  sawSeq?: number;
  inputTokens?: number;
  outputTokens?: number;
  /** The agent's setting when it took the step. A step without calls leaves out `all` and `final`. */
  forward?: string;
  /** What the reviews made of a step. `hold` becomes `release` if someone sends it. */
  verdict?: "send" | "replace" | "hold" | "retry" | "block" | "release";
  /** What a review or a person put in place of a step's text. */
  sentText?: string;
  /** A step's text as people are to read it, with numbers for its citation markers and a list of their sources. */
  citedText?: string;
  /** The passages that it cites, each with the `seq` of the result that holds it. */
  citations?: { number: number; marker: string; seq: number }[];
  /** How many of its markers named no passage that its turn had found. */
  falseCitations?: number;
  /** What the model is told of a step that a review sent back. */
  feedback?: string;
  /** The step is the `reply` of a prepare hook. */
  byHook?: true;
  /** The person for whom a timer, a sub-agent's task or a hand-over was made, if still in the forum when it arrived. */
  requesterId?: string;
  /** The provider refuses this message, so prompts and summaries have a note in its place. */
  refused?: boolean;
  /** Why a step's text, or a result's files, never reached the forum. */
  withheld?: string;
  /** How many of a result's parts, at its end, are files that its tool attached for the forum. */
  forumFiles?: number;
  /** The message of which this is an abridged copy in the table. An entry has the whole of it. */
  wholeIn?: string;
  /** On a step, where it covers the results too, and on a summary, a task, a timer or a note made from one. */
  personal?: PersonalMark;
  /** The timer that fired. */
  scheduleId?: string;
  /** Marks what the engine wrote itself. A `failure` notice is for the forum and stays out of prompts. */
  note?: "summary" | "timer" | "task" | "handoff" | "failure";
}

/** A monologue message as the processor reads it. An erased one has no parts. */
export interface MonologueEntry {
  seq: number;
  type: string;
  byAgent: boolean;
  body: Body;
  turnId: string | null;
  trace: Trace;
  /** When it was first posted, if it is a copy. */
  sentAt?: string;
  /** What `trace.targetMessageId` says, unless it is erased or refused. */
  target?: Quote | null;
}

/** Whether input is kept from a turn's prompts, because a later turn is to answer it. */
export function isHeldFrom({ trace, turnId: takenBy }: MonologueEntry, turnId: string | null): boolean {
  if (turnId === null) return false;
  return trace.heldBy === turnId || (trace.ownTurn === true && takenBy === null && trace.shownFrom === undefined);
}

/** Whether a review has kept a step's text and calls back. */
export function isStopped({ verdict }: Trace): boolean {
  return verdict === "hold" || verdict === "retry" || verdict === "block";
}

/** Whether nobody has read a step's text, although its agent's `forward` would have sent it. */
export function isWithheld(trace: Trace): boolean {
  return trace.withheld !== undefined || isStopped(trace);
}
