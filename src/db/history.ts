import { type Queryable, query } from "./query.js";

export interface HistorySearch {
  tenantId: string;
  viewerId: string;
  /** Null for all the viewer's forums. */
  conversationId: string | null;
  branchId: string | null;
  /** Whose time zone the question's dates are in. */
  requesterId: string | undefined;
  question: string;
  before: string | undefined;
  maxRows: number;
}

export interface HistoryMessage {
  id: string;
  createdAt: Date;
  text: string;
  authorId: string | null;
  authorName: string | null;
  byAgent: boolean | null;
}

export interface HistoryMatch extends HistoryMessage {
  previous: HistoryMessage | undefined;
  next: HistoryMessage | undefined;
}

/** The best matches for a question, best first, each with its neighbours and who wrote them. */
export async function searchHistory(db: Queryable, search: HistorySearch): Promise<HistoryMatch[]> {
  const { tenantId, viewerId, question, conversationId, branchId, before, maxRows, requesterId } = search;
  const rows = await query<HistoryMessage & { place: number; side: number }>(
    db,
    "select * from yoke_private.history_search($1, $2, $3, $4, $5, $6, $7, $8)",
    [tenantId, viewerId, question, conversationId, branchId, before, maxRows, requesterId],
  );
  const beside = (place: number, side: number) => rows.find((row) => row.place === place && row.side === side);
  return rows
    .filter(({ side }) => side === 0)
    .map((match) => ({ ...match, previous: beside(match.place, -1), next: beside(match.place, 1) }));
}
