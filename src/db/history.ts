import { type Queryable, query } from "./query.js";

export interface HistorySearch {
  tenantId: string;
  actorId: string;
  conversationId: string;
  branchId: string | null;
  words: string;
  before: string | undefined;
  maxRows: number;
}

export interface HistoryMatch {
  id: string;
  createdAt: Date;
  text: string;
  authorId: string | null;
  authorName: string | null;
  byAgent: boolean | null;
}

/** Searches one timeline as an agent, and says who wrote each match. */
export function searchHistory(db: Queryable, search: HistorySearch): Promise<HistoryMatch[]> {
  const { tenantId, actorId, words, conversationId, branchId, before, maxRows } = search;
  return query(
    db,
    `select m.id, m.created_at, yoke_private.search_text(m.body) as text,
       a.id as author_id, a.metadata ->> 'name' as author_name, a.is_agent as by_agent
     from yoke.conversation_search($1, $2, $3, $4, $5, $6, $7) m
     left join lateral (
       select * from yoke.actors a where a.id = yoke_private.actor_of(m.author_participant_id) limit 1
     ) a on true
     order by m.id desc`,
    [tenantId, actorId, words, conversationId, branchId, before, maxRows],
  );
}
