import type { Body } from "./body.js";
import type { Quote } from "./model.js";

/** What the engine records about a monologue message. Callers cannot write it. */
export interface Trace {
  /** The speaker's display name when the message arrived. */
  author?: string;
  /** The speaker's time zone when the message arrived. */
  timeZone?: string;
  /** Set when the speaker is not a person. */
  authorKind?: "agent" | "system";
  /** The speaker of a message posted straight to the monologue. A copy has `meta.sourceActorId` instead. */
  actorId?: string;
  /** The forum type of a copy, unless it was `message`. */
  sourceType?: string;
  /** The forum message that a copy replies to, edits or reacts to. */
  targetMessageId?: string;
  /** Follow-up input is hidden from the steps of this turn, which was under way when it arrived. */
  heldBy?: string;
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
  /** The person for whom a timer or a sub-agent's task was set, if still in the forum when it arrived. */
  requesterId?: string;
  /** The provider refuses this message, so prompts and summaries have a note in its place. */
  refused?: boolean;
  /** Why a step's text, or a result's files, never reached the forum. */
  withheld?: string;
  /** How many of a result's parts, at its end, are files that its tool attached for the forum. */
  forumFiles?: number;
  /** The message of which this is an abridged copy in the table. An entry has the whole of it. */
  wholeIn?: string;
  /** The timer that fired. */
  scheduleId?: string;
  /** Marks what the engine wrote itself. A `failure` notice is for the forum and stays out of prompts. */
  note?: "summary" | "timer" | "task" | "failure";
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

/** Whether nobody has read a step's text, although its agent's `forward` would have sent it. */
export function isWithheld({ withheld, verdict }: Trace): boolean {
  return withheld !== undefined || verdict === "hold" || verdict === "retry" || verdict === "block";
}
