create type yoke_private.usage_change as (
  "turnId" uuid, fence integer, ordinal integer, "actorId" uuid, "conversationId" uuid, "requesterActorId" uuid,
  model text, purpose text, "inputTokens" integer, "cacheReadTokens" integer, "cacheWriteTokens" integer,
  "outputTokens" integer, "reasoningTokens" integer, cost numeric, "rootId" uuid
);
