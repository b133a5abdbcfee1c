// Written by `npm run generate`. Do not edit.

/** By relation, or by function for its OUT parameters. Outside tables, PostgreSQL never says what is not null. */
export interface Rows {
  "yoke.actor_instances": {
    id: string;
    tenantId: string;
    actorId: string;
    name: string;
    config: unknown;
    version: number;
    createdAt: Date;
  };
  "yoke.actors": {
    id: string;
    tenantId: string;
    key: string | null;
    isAgent: boolean;
    metadata: unknown;
    createdAt: Date;
  };
  "yoke.approvals": {
    id: string | null;
    tenantId: string | null;
    conversationId: string | null;
    actorId: string | null;
    turnId: string | null;
    name: string | null;
    input: unknown;
    status: string | null;
    decidedBy: string | null;
    reason: string | null;
    createdAt: Date | null;
    expiresAt: Date | null;
    decidedAt: Date | null;
    requesterActorId: string | null;
    approver: string | null;
    childConversationId: string | null;
  };
  "yoke.backlog": {
    stage: string | null;
    pending: number | null;
    setAside: number | null;
    oldestAt: Date | null;
    age: unknown;
  };
  "yoke.blobs": {
    id: string;
    tenantId: string;
    mimeType: string;
    sizeBytes: number;
    sha256: string;
    storageKey: string;
    filename: string | null;
    width: number | null;
    height: number | null;
    durationMs: number | null;
    uploaderActorId: string | null;
    metadata: unknown;
    createdAt: Date;
  };
  "yoke.branches": {
    id: string;
    tenantId: string;
    conversationId: string;
    forkedFromMessageId: string;
    parentBranchId: string | null;
    forkSeq: number;
    createdAt: Date;
  };
  "yoke.child_conversations": {
    id: string | null;
    tenantId: string | null;
    parentId: string | null;
    rootId: string | null;
    key: string | null;
  };
  "yoke.citations": {
    id: string;
    tenantId: string;
    conversationId: string;
    messageId: string;
    number: number;
    collection: string;
    key: string;
    title: string;
    url: string | null;
    headings: string[];
    text: string;
    resultMessageId: string;
    createdAt: Date;
  };
  "yoke.conversations": {
    id: string;
    tenantId: string;
    key: string | null;
    metadata: unknown;
    joinId: string | null;
    generation: number | null;
    lastSeq: number;
    lastMessageAt: Date | null;
    erasures: number;
    createdAt: Date;
  };
  "yoke.deliveries": {
    id: string | null;
    tenantId: string | null;
    bridge: string | null;
    conversationId: string | null;
    messageId: string | null;
    eventId: string | null;
    eventType: string | null;
    status: string | null;
    attempts: number | null;
    piecesSent: number | null;
    inDoubt: boolean | null;
    error: string | null;
    retryAt: Date | null;
    createdAt: Date | null;
    finishedAt: Date | null;
  };
  "yoke.documents": {
    id: string | null;
    tenantId: string | null;
    collection: string | null;
    key: string | null;
    title: string | null;
    url: string | null;
    sizeBytes: number | null;
    createdAt: Date | null;
    updatedAt: Date | null;
  };
  "yoke.held_replies": {
    id: string | null;
    tenantId: string | null;
    conversationId: string | null;
    text: string | null;
    reason: string | null;
    calls: unknown;
    branchId: string | null;
    actorId: string | null;
    turnId: string | null;
    messageId: string | null;
    createdAt: Date | null;
    expiresAt: Date | null;
    requesterActorId: string | null;
    childConversationId: string | null;
  };
  "yoke.hooks": { agent: string | null; kind: string | null; handler: string | null; timeout: unknown };
  "yoke.jobs": {
    task: string | null;
    turnId: string | null;
    tenantId: string | null;
    status: string | null;
    attempts: number | null;
    lastError: string | null;
    workerId: string | null;
    runAt: Date | null;
    lockedAt: Date | null;
  };
  "yoke.keys": {
    id: string | null;
    tenantId: string | null;
    name: string | null;
    hint: string | null;
    createdAt: Date | null;
    revokedAt: Date | null;
  };
  "yoke.linked_messages": {
    id: string | null;
    tenantId: string | null;
    conversationId: string | null;
    seq: number | null;
    type: string | null;
    authorParticipantId: string | null;
    body: unknown;
    branchId: string | null;
    createdAt: Date | null;
    erasedAt: Date | null;
    sourceMessageId: string | null;
    turnId: string | null;
    inMonologue: boolean | null;
    gate: string | null;
    trace: unknown;
    relations: unknown;
  };
  "yoke.memories": {
    id: string;
    tenantId: string;
    actorId: string;
    key: string;
    text: string;
    writtenBy: string;
    sourceMessageId: string | null;
    turnId: string | null;
    createdAt: Date;
  };
  "yoke.message_relations": {
    id: string;
    tenantId: string;
    messageId: string;
    relationType: string;
    targetMessageId: string;
    createdAt: Date;
  };
  "yoke.messages": {
    id: string;
    tenantId: string;
    conversationId: string;
    seq: number;
    type: string;
    authorParticipantId: string | null;
    body: unknown;
    branchId: string | null;
    createdAt: Date;
    erasedAt: Date | null;
    sourceMessageId: string | null;
    turnId: string | null;
    inMonologue: boolean;
    gate: string | null;
    trace: unknown;
  };
  "yoke.migrations": { name: string; hash: string; appliedAt: Date };
  "yoke.model_outages": {
    model: string | null;
    state: string | null;
    cause: string | null;
    downSince: Date | null;
    nextCallAt: Date | null;
    waitingTurns: number | null;
  };
  "yoke.monologues": {
    id: string | null;
    tenantId: string | null;
    conversationId: string | null;
    branchId: string | null;
    actorId: string | null;
    forumParticipantId: string | null;
    state: string | null;
    generation: number | null;
    createdAt: Date | null;
  };
  "yoke.participants": {
    id: string;
    tenantId: string;
    conversationId: string;
    actorId: string;
    joinedAt: Date;
    leftAt: Date | null;
    metadata: unknown;
  };
  "yoke.passages": {
    id: string | null;
    tenantId: string | null;
    documentId: string | null;
    collection: string | null;
    key: string | null;
    title: string | null;
    url: string | null;
    ordinal: number | null;
    headings: string[] | null;
    text: string | null;
  };
  "yoke.roster": {
    id: string | null;
    tenantId: string | null;
    conversationId: string | null;
    actorId: string | null;
    joinedAt: Date | null;
    leftAt: Date | null;
    metadata: unknown;
    name: string | null;
    isAgent: boolean | null;
  };
  "yoke.schedules": {
    id: string | null;
    tenantId: string | null;
    conversationId: string | null;
    branchId: string | null;
    actorId: string | null;
    prompt: string | null;
    cron: string | null;
    timeZone: string | null;
    nextRunAt: Date | null;
    lastRunAt: Date | null;
    paused: boolean | null;
    byAgent: boolean | null;
    error: string | null;
    createdAt: Date | null;
  };
  "yoke.set_aside": {
    id: number | null;
    tenantId: string | null;
    stage: string | null;
    conversationId: string | null;
    actorId: string | null;
    messageId: string | null;
    attempts: number | null;
    error: string | null;
    retryAt: Date | null;
    createdAt: Date | null;
  };
  "yoke.stream": {
    id: string;
    tenantId: string;
    conversationId: string;
    type: string;
    payload: unknown;
    createdAt: Date;
  };
  "yoke.subscriptions": {
    name: string | null;
    isBridge: boolean | null;
    types: string[] | null;
    tenantId: string | null;
    conversationId: string | null;
    includeMonologues: boolean | null;
    pending: number | null;
    oldestAt: Date | null;
    createdAt: Date | null;
  };
  "yoke.suspects": {
    turnId: string | null;
    tenantId: string | null;
    status: string | null;
    workerId: string | null;
    deaths: number | null;
    charges: number | null;
    isApart: boolean | null;
  };
  "yoke.tool_calls": {
    id: string | null;
    tenantId: string | null;
    conversationId: string | null;
    actorId: string | null;
    turnId: string | null;
    messageId: string | null;
    toolCallId: string | null;
    name: string | null;
    input: unknown;
    kind: string | null;
    status: string | null;
    attempts: number | null;
    isError: boolean | null;
    dueAt: Date | null;
    createdAt: Date | null;
    startedAt: Date | null;
    finishedAt: Date | null;
    requesterActorId: string | null;
  };
  "yoke.tools": {
    name: string | null;
    description: string | null;
    inputSchema: unknown;
    handler: string | null;
    approval: boolean | null;
    timeout: unknown;
    approvalTimeout: unknown;
    tenantId: string | null;
    label: string | null;
    approver: string | null;
  };
  "yoke.turns": {
    id: string | null;
    tenantId: string | null;
    conversationId: string | null;
    branchId: string | null;
    actorId: string | null;
    status: string | null;
    steps: number | null;
    inputTokens: number | null;
    outputTokens: number | null;
    error: string | null;
    createdAt: Date | null;
    startedAt: Date | null;
    finishedAt: Date | null;
    requesterActorId: string | null;
    output: unknown;
  };
  "yoke.unremoved_files": { files: number | null; since: Date | null; cause: string | null };
  "yoke.usage": {
    id: string | null;
    tenantId: string | null;
    conversationId: string | null;
    turnId: string | null;
    agent: string | null;
    requesterActorId: string | null;
    model: string | null;
    purpose: string | null;
    inputTokens: number | null;
    cacheReadTokens: number | null;
    cacheWriteTokens: number | null;
    outputTokens: number | null;
    reasoningTokens: number | null;
    cost: number | null;
    createdAt: Date | null;
    childConversationId: string | null;
  };
  "yoke.workers": {
    id: string | null;
    hostname: string | null;
    pid: number | null;
    concurrency: number | null;
    runningTurns: number | null;
    listening: boolean | null;
    startedAt: Date | null;
    seenAt: Date | null;
  };
  "yoke_private.children": { id: string; tenantId: string; parentId: string; rootId: string; key: string | null };
  "yoke_private.finding": {
    at: Date | null;
    event: string | null;
    detail: string | null;
    turnId: string | null;
    messageId: string | null;
  };
  "yoke_private.gates": {
    id: string;
    model: string;
    usedAt: Date;
    requestsPerMinute: number | null;
    tokensPerMinute: number | null;
    concurrency: number | null;
    cause: string | null;
    failingSince: Date | null;
    failedForumIds: string[];
    evidence: number;
    downSince: Date | null;
    closedUntil: Date;
    nextCallAt: Date;
    firstPace: number | null;
    pacedSince: Date | null;
    doublingSeconds: number | null;
    isRateLimited: boolean;
    lastTenantId: string;
    sweptAt: Date;
  };
  "yoke_private.joins": {
    id: string;
    tenantId: string;
    forumId: string;
    branchId: string | null;
    actorId: string;
    forumParticipantId: string;
    monologueId: string;
    monologueParticipantId: string;
    state: string;
    rootId: string | null;
    hasDelegated: boolean | null;
  };
  "yoke_private.live_turns": {
    id: string;
    tenantId: string;
    joinId: string;
    monologueId: string;
    status: string;
    runAt: Date;
    workerId: string | null;
    fence: number;
    steps: number;
    stepsBeforeRetry: number;
    openCalls: number;
    endsAfterCalls: boolean;
    failures: number;
    crashes: number;
    error: string | null;
    createdAt: Date;
    startedAt: Date | null;
    claimedAt: Date | null;
    requesterActorId: string | null;
    chores: string[];
    onlyChores: boolean;
    outages: number;
    delayedAt: Date | null;
    wasDelayed: boolean;
    company: number;
    charges: number;
    chargedFor: string | null;
    witnessed: string | null;
  };
  "yoke_private.new_message": {
    tenantId: string | null;
    conversationId: string | null;
    body: unknown;
    type: string | null;
    authorParticipantId: string | null;
    branchId: string | null;
    relations: unknown;
    sourceMessageId: string | null;
    turnId: string | null;
    inMonologue: boolean | null;
    gate: string | null;
    trace: unknown;
  };
  "yoke_private.outbox": {
    stage: string;
    id: number;
    tenantId: string;
    joinId: string;
    messageId: string | null;
    turnId: string | null;
    attempts: number;
    error: string | null;
    retryAt: Date | null;
    createdAt: Date;
    gate: string | null;
    turnStatus: string | null;
    cost: number;
    trace: unknown;
  };
  "yoke_private.recall_scope": {
    tenantId: string | null;
    viewerId: string | null;
    beforeId: string | null;
    branchIds: string[] | null;
    throughSeqs: number[] | null;
    forumIds: string[] | null;
    keys: string[] | null;
    size: number | null;
    sampleKeys: string[] | null;
    sampleSize: number | null;
    isDominant: boolean | null;
    period: unknown;
    periodForums: unknown;
  };
  "yoke_private.reviews": {
    id: string;
    tenantId: string;
    joinId: string;
    turnId: string;
    messageId: string;
    step: number;
    verdict: string;
    reason: string | null;
    calls: unknown;
    dueAt: Date | null;
    outcome: string | null;
    decidedBy: string | null;
    decidedAt: Date | null;
    createdAt: Date;
  };
  "yoke_private.subscriptions": {
    id: string;
    name: string;
    kind: string;
    types: string[] | null;
    onlyTenantId: string | null;
    onlyConversationId: string | null;
    includeMonologues: boolean;
    createdAt: Date;
  };
  "yoke_private.table_rules": {
    tableName: string;
    position: number;
    onErase: string;
    onForumDelete: string;
    onTenantDelete: string;
    exportCondition: string | null;
  };
  "yoke_private.tool_calls": {
    id: string;
    tenantId: string;
    joinId: string;
    turnId: string;
    messageId: string;
    toolCallId: string;
    name: string;
    kind: string;
    repeatable: boolean;
    timeout: unknown;
    status: string;
    fence: number | null;
    attempts: number;
    dueAt: Date | null;
    claimedUntil: Date | null;
    decision: string | null;
    decidedBy: string | null;
    decidedAt: Date | null;
    reason: string | null;
    isError: boolean | null;
    createdAt: Date;
    startedAt: Date | null;
    finishedAt: Date | null;
    requesterActorId: string | null;
    uploads: string[] | null;
    label: string | null;
    asksRequester: boolean;
  };
  "yoke_private.tools": {
    name: string;
    description: string;
    inputSchema: unknown;
    handler: string | null;
    approval: boolean;
    timeout: unknown;
    approvalTimeout: unknown;
    tenantId: string | null;
    label: string | null;
    approver: string;
  };
  "yoke.bridge_lookup": { conversationId: string | null; messageId: string | null };
  "yoke.conversation_poll_activity": {
    item: number | null;
    lastSeq: number | null;
    erasures: number | null;
    erasedSeqs: unknown;
    viewersGone: unknown;
    turns: unknown;
    drafts: unknown;
    lastMessageAt: string | null;
    keptSeq: number | null;
    approvals: unknown;
  };
  "yoke.conversation_poll_messages": { item: number | null };
  "yoke.conversation_post_messages": { item: number | null; errorCode: string | null; error: string | null };
  "yoke.conversation_reply_progress": {
    postId: string | null;
    seq: number | null;
    branchId: string | null;
    turnIds: string[] | null;
    isPending: boolean | null;
    hasFailed: boolean | null;
    lastSeq: number | null;
  };
  "yoke.document_search": {
    id: string | null;
    documentId: string | null;
    collection: string | null;
    key: string | null;
    title: string | null;
    url: string | null;
    ordinal: number | null;
    headings: string[] | null;
    text: string | null;
    score: number | null;
  };
  "yoke.key_authenticate": {
    item: number | null;
    tenantId: string | null;
    keyId: string | null;
    actorId: string | null;
    expiresAt: Date | null;
  };
  "yoke.key_create": { id: string | null; key: string | null };
  "yoke.key_mint_token": { token: string | null; expiresAt: Date | null };
  "yoke.limit_admit": {
    item: number | null;
    tenantId: string | null;
    keyId: string | null;
    actorId: string | null;
    expiresAt: Date | null;
    bodyBytes: number | null;
    streamId: string | null;
    refusal: string | null;
    retryAfterSeconds: number | null;
  };
  "yoke.limit_list": { name: string | null; value: number | null };
  "yoke.tenant_backlog": {
    stage: string | null;
    pending: number | null;
    setAside: number | null;
    oldestAt: Date | null;
  };
  "yoke.tenant_workers": {
    id: string | null;
    runningTurns: number | null;
    listening: boolean | null;
    startedAt: Date | null;
    seenAt: Date | null;
  };
  "yoke.tool_list_labels": { turnId: string | null; participantId: string | null; label: string | null };
  "yoke.turn_explain": {
    agent: string | null;
    at: Date | null;
    event: string | null;
    detail: string | null;
    actorId: string | null;
    turnId: string | null;
    subjectId: string | null;
  };
  "yoke.usage_by_day": {
    day: string | null;
    agent: string | null;
    model: string | null;
    calls: number | null;
    unpricedCalls: number | null;
    inputTokens: number | null;
    cacheReadTokens: number | null;
    cacheWriteTokens: number | null;
    outputTokens: number | null;
    reasoningTokens: number | null;
    cost: number | null;
  };
  "yoke_private.agent_participant": { id: string | null };
  "yoke_private.call_person": { tenantId: string | null; personId: string | null };
  "yoke_private.conversion_get": {
    mediaType: string | null;
    data: Uint8Array | null;
    text: string | null;
    note: string | null;
  };
  "yoke_private.cron_parse": {
    minutes: number[] | null;
    hours: number[] | null;
    days: number[] | null;
    months: number[] | null;
    weekdays: number[] | null;
    eitherDay: boolean | null;
  };
  "yoke_private.definition_version": { version: number | null };
  "yoke_private.delegations_retry": { tried: number | null; ended: number | null };
  "yoke_private.deliveries_claim": { claims: unknown; more: boolean | null };
  "yoke_private.forum_people": { actorId: string | null; isPresent: boolean | null };
  "yoke_private.gate_enter": {
    hindrance: string | null;
    cause: string | null;
    waitMs: number | null;
    isNeeded: boolean | null;
  };
  "yoke_private.gates_review": {
    gateId: string | null;
    model: string | null;
    state: string | null;
    cause: string | null;
  };
  "yoke_private.history_search": {
    place: number | null;
    side: number | null;
    id: string | null;
    createdAt: Date | null;
    text: string | null;
    authorId: string | null;
    authorName: string | null;
    byAgent: boolean | null;
  };
  "yoke_private.lineage": { branchId: string | null; afterSeq: number | null; throughSeq: number | null };
  "yoke_private.monologue_suspects": { unseen: number[] | null; history: number[] | null };
  "yoke_private.monologues_read": { entries: string | null };
  "yoke_private.outbox_drain": {
    copied: number | null;
    leftOver: string | null;
    isLarge: boolean | null;
    lastTenant: string | null;
    behind: string[] | null;
  };
  "yoke_private.outbox_ready": {
    id: number | null;
    tenantId: string | null;
    cost: number | null;
    destinationId: string | null;
  };
  "yoke_private.outbox_share": { ids: string[] | null; large: string[] | null };
  "yoke_private.passage_rank": { id: string | null; score: number | null };
  "yoke_private.passage_words": { word: string | null; weight: number | null };
  "yoke_private.question_parts": { wanted: string | null; filter: string | null };
  "yoke_private.question_words": { place: number | null; word: string | null; forms: string[] | null; query: unknown };
  "yoke_private.recall_rank": { id: string | null; score: number | null };
  "yoke_private.search_index": {
    id: string | null;
    conversationId: string | null;
    branchId: string | null;
    seq: number | null;
  };
  "yoke_private.sought_words": { terms: string[] | null; rarity: number | null };
  "yoke_private.subschemas": { path: string[] | null; owner: string[] | null; schema: unknown };
  "yoke_private.suspects_pick": { picked: string[] | null; apartTenant: string | null };
  "yoke_private.target_of": { id: string | null };
  "yoke_private.tenant_rows": { tableName: string | null; data: unknown };
  "yoke_private.text_blocks": { section: number | null; headings: string[] | null; block: string | null };
  "yoke_private.text_passages": { headings: string[] | null; passage: string | null };
  "yoke_private.transfers_run": { tried: number | null; ended: number | null };
  "yoke_private.turn_counts": { status: string | null; turns: number | null };
  "yoke_private.turn_metadata": { conversation: unknown; requester: unknown };
  "yoke_private.turns_claim": { states: unknown; more: boolean | null };
  "yoke_private.turns_commit": { states: unknown; busy: string[] | null };
  "yoke_private.undeclared_tables": { tableName: string | null; hasTenantId: boolean | null };
  "yoke_private.usage_today": {
    agentTokens: number | null;
    agentCost: number | null;
    unnamedTokens: number | null;
    unnamedCost: number | null;
    tenantCost: number | null;
  };
  "yoke_private.worker_heartbeat": {
    due: string[] | null;
    lost: unknown;
    migration: string | null;
    epoch: string | null;
  };
}

export type TableName =
  | "yoke.actor_instances"
  | "yoke.actors"
  | "yoke.blobs"
  | "yoke.branches"
  | "yoke.citations"
  | "yoke.conversations"
  | "yoke.memories"
  | "yoke.message_relations"
  | "yoke.messages"
  | "yoke.migrations"
  | "yoke.participants"
  | "yoke.stream"
  | "yoke_private.children"
  | "yoke_private.gates"
  | "yoke_private.joins"
  | "yoke_private.live_turns"
  | "yoke_private.outbox"
  | "yoke_private.reviews"
  | "yoke_private.subscriptions"
  | "yoke_private.table_rules"
  | "yoke_private.tool_calls"
  | "yoke_private.tools";
