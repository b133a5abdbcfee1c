import type { JsonObject } from "../../core/body.js";
import { heapBytes } from "../../core/heap-bytes.js";
import { call } from "../../db/call.js";
import { retryTransient } from "../../db/faults.js";
import type { Queryable } from "../../db/query.js";
import type { TurnState } from "../../db/turns.js";
import type { Lease } from "./lease.js";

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

  /** Gives the room that it needs instead, if there is not that much. */
  async function read(): Promise<TurnState | number> {
    const found = await retryTransient(() => call(db, "yoke_private.turn_metadata", args), signal);
    const bytes = heapBytes(found);
    if (!memory.holdIfFree("metadata", bytes)) return bytes;
    return {
      ...turn,
      conversation: { ...conversation, metadata: (found.conversation ?? {}) as JsonObject },
      requester: requester && { ...requester, metadata: (found.requester ?? {}) as JsonObject },
    };
  }

  for (;;) {
    const outcome = await read();
    if (typeof outcome !== "number") return outcome;
    await memory.hold("metadata", outcome, signal);
  }
}
