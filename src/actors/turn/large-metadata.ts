import type { JsonObject } from "../../core/body.js";
import { call } from "../../db/call.js";
import type { Queryable } from "../../db/query.js";
import type { TurnState } from "../../db/turns.js";
import type { Lease } from "./lease.js";
import { readWithin } from "./read-within.js";

/** A state travels with many others, so it comes with null in place of large metadata. */
export function lacksMetadata({ conversation, requester }: TurnState): boolean {
  return conversation.metadata === null || requester?.metadata === null;
}

export async function withMetadata(
  turn: TurnState,
  db: Queryable,
  memory: Lease,
  signal: AbortSignal,
): Promise<TurnState> {
  const { conversation, requester } = turn;
  const args = { conversationId: conversation.id, requesterId: requester?.id ?? null };
  const found = await readWithin({ memory, signal }, "metadata", () => call(db, "yoke_private.turn_metadata", args));
  return {
    ...turn,
    conversation: { ...conversation, metadata: (found.conversation ?? {}) as JsonObject },
    requester: requester && { ...requester, metadata: (found.requester ?? {}) as JsonObject },
  };
}
