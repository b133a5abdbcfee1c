import { call } from "../../db/call.js";
import type { Queryable } from "../../db/query.js";
import type { TurnState } from "../../db/turns.js";

export interface DraftChunk {
  turn: TurnState;
  personId: string | undefined;
  draftId: string;
  position: number;
  text: string;
}

/** Gives the drafts that someone is watching. The chunks of the others are not stored. */
export async function writeDrafts(db: Queryable, chunks: DraftChunk[]): Promise<Set<string>> {
  const rows = chunks.map(({ turn: { tenantId, conversation, turnId, fence, steps }, ...chunk }) => ({
    ...{ tenant_id: tenantId, forum_id: conversation.id, turn_id: turnId, draft_id: chunk.draftId },
    ...{ fence, steps, position: chunk.position, text: chunk.text, person_id: chunk.personId },
  }));
  return new Set(await call(db, "yoke_private.drafts_write", { chunks: rows }));
}

export function pruneDrafts(db: Queryable): Promise<void> {
  return call(db, "yoke_private.drafts_prune");
}
