// Written by `npm run generate`. Do not edit.

/** The composite types of `yoke_private` as JSON, with their attributes named exactly as in SQL. */
export interface Composites {
  decline_change: {
    turnId: string | null;
    cause: string | null;
    notice: string | null;
    definitionVersion: number | null;
    tool: string | null;
    defers: boolean | null;
  };
  delay_change: {
    turnId: string | null;
    delayMs: number | null;
    error: string | null;
    isTried: boolean | null;
    isOutage: boolean | null;
    retryForMs: number | null;
    gates: readonly string[] | null;
    tokens: number | null;
    definitionVersion: number | null;
  };
  failure_change: { turnId: string | null; error: string | null; notice: string | null };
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
  recall_forum: {
    id: string | null;
    last_seq: number | null;
    first_at: Date | string | null;
    last_at: Date | string | null;
  };
  recall_hit: {
    word: number | null;
    id: string | null;
    conversation_id: string | null;
    branch_id: string | null;
    seq: number | null;
    author_id: string | null;
    created_at: Date | string | null;
    bytes: number | null;
  };
  recall_scope: {
    tenant_id: string | null;
    viewer_id: string | null;
    before_id: string | null;
    branch_ids: readonly string[] | null;
    through_seqs: readonly number[] | null;
    forum_ids: readonly string[] | null;
    keys: readonly number[] | null;
    size: number | null;
    sample_keys: readonly number[] | null;
    sample_size: number | null;
    is_dominant: boolean | null;
    period: string | null;
    period_forums: readonly Composites["recall_forum"][] | null;
  };
  recall_word: { word: string | null; weight: number | null; query: string | null; pair: string | null };
  refusal_change: { turnId: string | null; seqs: readonly number[] | null };
  regate_change: { turnId: string | null; settings: unknown };
  release_change: { turnId: string | null; delayMs: number | null; error: string | null };
  removal_scope: {
    tenant_id: string | null;
    message_ids: readonly string[] | null;
    turn_ids: readonly string[] | null;
    forum_ids: readonly string[] | null;
    join_ids: readonly string[] | null;
    conversation_ids: readonly string[] | null;
    blob_ids: readonly string[] | null;
  };
  results_change: { turnId: string | null; results: unknown };
  search_term: { alternative: number | null; negated: boolean | null; forms: readonly string[] | null };
  step_change: {
    turnId: string | null;
    number: number | null;
    body: unknown;
    calls: unknown;
    trace: unknown;
    reviewers: unknown;
    review: unknown;
  };
  swap_change: {
    turnId: string | null;
    monologueId: string | null;
    historyVersion: number | null;
    lastSeq: number | null;
    summary: string | null;
    keepSeqs: readonly number[] | null;
    personal: unknown;
  };
  usage_change: {
    turnId: string | null;
    fence: number | null;
    ordinal: number | null;
    actorId: string | null;
    conversationId: string | null;
    requesterActorId: string | null;
    model: string | null;
    purpose: string | null;
    inputTokens: number | null;
    cacheReadTokens: number | null;
    cacheWriteTokens: number | null;
    outputTokens: number | null;
    reasoningTokens: number | null;
    cost: number | string | null;
    rootId: string | null;
  };
}
