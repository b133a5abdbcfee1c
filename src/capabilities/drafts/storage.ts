import { jsonb, type Queryable, query, queryOne } from "./query.js";
import type { TurnState } from "./turns.js";

export interface DraftChunk {
  turn: TurnState;
  draftId: string;
  position: number;
  text: string;
}

/** Gives the drafts that someone is watching. The chunks of the others are not stored. */
export async function writeDrafts(db: Queryable, chunks: DraftChunk[]): Promise<Set<string>> {
  const rows = chunks.map(({ turn: { tenantId, forumId, turnId, fence, steps }, draftId, position, text }) => ({
    ...{ tenant_id: tenantId, forum_id: forumId, turn_id: turnId, draft_id: draftId },
    ...{ fence, steps, position, text },
  }));
  const { watched } = await queryOne<{ watched: string[] }>(db, "select yoke_private.drafts_write($1) as watched", [
    jsonb(rows),
  ]);
  return new Set(watched);
}

export async function pruneDrafts(db: Queryable): Promise<void> {
  await query(db, "select yoke_private.drafts_prune()");
}
