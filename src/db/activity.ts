import type { LiveTurn } from "../core/live.js";
import { jsonArray, numberedBatcher } from "./batcher.js";
import { call } from "./call.js";
import type { Narrowed } from "./narrowed.js";
import { jsonb, type Queryable } from "./query.js";

export interface Timeline {
  tenantId: string;
  conversationId: string;
  branchId: string | null;
}

/** Says what the reader already knows, so that only the rest is sent. */
export interface ActivityRequest extends Timeline {
  viewerActorIds: string[];
  erasures: number;
  lastSeq: number;
  lastMessageAt: string | null;
  /** By turn. Null asks for none. */
  drafts: Record<string, { id: string; chunks: number }> | null;
}

export interface Activity {
  lastSeq: number;
  lastMessageAt: string | null;
  /** Null, unless the database has lost messages that the reader knows of: those after this one. */
  keptSeq: number | null;
  erasures: number;
  /** Null while `erasures` is as the reader knows it. */
  erasedSeqs: number[] | null;
  viewersGone: string[];
  turns: LiveTurn[];
  drafts: Record<string, { id: string; chunks: number; text: string }>;
}

type Polled = Narrowed<"yoke.conversation_poll_activity", Activity & { item: number }>;

/** Gives nothing for a conversation that is gone. */
export type ActivityPoll = (request: ActivityRequest) => Promise<Activity | undefined>;

export function mergeActivityPolls(db: Queryable): ActivityPoll {
  const poll = numberedBatcher<Activity>(
    (batch) => call(db, "yoke.conversation_poll_activity", { watches: jsonArray(batch) }) as Promise<Polled[]>,
  );
  return (request) => poll.add({ json: jsonb(request) });
}
