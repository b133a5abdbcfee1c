// Written by `npm run generate` from the schema. Do not edit.

/** The composite types of `yoke_private` as JSON, with their attributes named exactly as in SQL. */
export interface Composites {
  finding: {
    at: Date | string | null;
    event: string | null;
    detail: string | null;
    turn_id: string | null;
    message_id: string | null;
  };
  new_message: {
    tenant_id: string | null;
    conversation_id: string | null;
    body: unknown;
    type: string | null;
    author_participant_id: string | null;
    branch_id: string | null;
    relations: unknown;
    source_message_id: string | null;
    turn_id: string | null;
    in_monologue: boolean | null;
    gate: string | null;
    trace: unknown;
  };
  search_term: { alternative: number | null; negated: boolean | null; forms: readonly string[] | null };
  turn_change: {
    turnId: string | null;
    fence: number | null;
    step: unknown;
    results: unknown;
    swap: unknown;
    failure: unknown;
    release: unknown;
    refused: readonly number[] | null;
    spent: unknown;
  };
}
