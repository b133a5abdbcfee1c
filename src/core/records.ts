import { z } from "zod";
import { type Body, type Json, type JsonObject, metaSchema, partSchema } from "./body.js";

const id = z.guid();
const json = z.unknown() as z.ZodType<Json>;
const object = z.record(z.string(), z.unknown()) as z.ZodType<JsonObject>;
const row = { id, tenantId: z.string(), createdAt: z.date() };

export const actorSchema = z.object({ ...row, key: z.string().nullable(), isAgent: z.boolean(), metadata: object });

export const conversationSchema = z.object({
  ...row,
  key: z.string().nullable(),
  metadata: object,
  joinId: id.nullable(),
  generation: z.int().nullable(),
  lastSeq: z.int(),
  lastMessageAt: z.date().nullable(),
  erasures: z.int(),
});

export const participantSchema = z.object({
  id,
  tenantId: z.string(),
  conversationId: id,
  actorId: id,
  joinedAt: z.date(),
  leftAt: z.date().nullable(),
  metadata: object,
});

export const branchSchema = z.object({
  ...row,
  conversationId: id,
  forkedFromMessageId: id,
  parentBranchId: id.nullable(),
  forkSeq: z.int(),
});

export const relationSchema = z.object({
  relationType: z.enum(["reply", "edit", "reaction", "mirror"]),
  targetMessageId: id,
});

export const messageSchema = z.object({
  ...row,
  conversationId: id,
  seq: z.int(),
  type: z.string(),
  authorParticipantId: id.nullable(),
  body: z.object({ parts: z.array(partSchema), meta: metaSchema.optional() }) as z.ZodType<Body>,
  branchId: id.nullable(),
  erasedAt: z.date().nullable(),
  sourceMessageId: id.nullable(),
  turnId: id.nullable(),
  inMonologue: z.boolean(),
  gate: z.string().nullable(),
  trace: object.nullable(),
});

export const blobSchema = z.object({
  ...row,
  mimeType: z.string(),
  sizeBytes: z.int(),
  sha256: z.string(),
  storageKey: z.string(),
  filename: z.string().nullable(),
  width: z.int().nullable(),
  height: z.int().nullable(),
  durationMs: z.int().nullable(),
  uploaderActorId: id.nullable(),
  metadata: object,
});

const agentWork = { ...row, conversationId: id, actorId: id };

export const turnSchema = z.object({
  ...agentWork,
  branchId: id.nullable(),
  status: z.enum(["queued", "running", "waiting", "done", "failed", "cancelled"]),
  steps: z.int(),
  inputTokens: z.int(),
  outputTokens: z.int(),
  error: z.string().nullable(),
  startedAt: z.date().nullable(),
  finishedAt: z.date().nullable(),
});

export const toolCallSchema = z.object({
  ...agentWork,
  turnId: id,
  messageId: id,
  toolCallId: z.string(),
  name: z.string(),
  input: json,
  kind: z.enum(["worker", "sql", "external"]),
  status: z.enum(["approval", "ready", "running", "done"]),
  attempts: z.int(),
  isError: z.boolean().nullable(),
  dueAt: z.date().nullable(),
  startedAt: z.date().nullable(),
  finishedAt: z.date().nullable(),
});

export const approvalSchema = z.object({
  ...agentWork,
  turnId: id,
  name: z.string(),
  input: json,
  status: z.enum(["pending", "approved", "denied", "expired", "cancelled"]),
  decidedBy: z.string().nullable(),
  reason: z.string().nullable(),
  expiresAt: z.date().nullable(),
  decidedAt: z.date().nullable(),
});

export const rosterEntrySchema = participantSchema.extend({ name: z.string().nullable(), isAgent: z.boolean() });

export const linkedMessageSchema = messageSchema.extend({ relations: z.array(relationSchema) });

export const agentInstanceSchema = z.object({
  ...row,
  actorId: id,
  name: z.string(),
  config: object.nullable(),
  version: z.int(),
});

export const monologueSchema = z.object({
  ...agentWork,
  branchId: id.nullable(),
  forumParticipantId: id,
  state: z.enum(["active", "paused", "left", "compacted"]),
  generation: z.int(),
});

export const setAsideRowSchema = z.object({
  ...agentWork,
  id: z.int(),
  stage: z.string(),
  messageId: id.nullable(),
  attempts: z.int(),
  error: z.string().nullable(),
  retryAt: z.date(),
});

export const stageBacklogSchema = z.object({
  stage: z.string(),
  pending: z.int(),
  setAside: z.int(),
  oldestAt: z.date(),
});

export const tenantWorkerSchema = z.object({
  id,
  runningTurns: z.int(),
  listening: z.boolean(),
  startedAt: z.date(),
  seenAt: z.date(),
});

export const replyProgressSchema = z.object({
  postId: id,
  seq: z.int(),
  branchId: id.nullable(),
  turnIds: z.array(id),
  isPending: z.boolean(),
  hasFailed: z.boolean(),
  lastSeq: z.int(),
});

export const apiKeySchema = z.object({
  ...row,
  name: z.string().nullable(),
  hint: z.string(),
  revokedAt: z.date().nullable(),
});

export const actorTokenSchema = z.object({ token: z.string(), expiresAt: z.date() });

export type RosterEntry = z.output<typeof rosterEntrySchema>;
export type LinkedMessage = z.output<typeof linkedMessageSchema>;
export type AgentInstance = z.output<typeof agentInstanceSchema>;
export type Monologue = z.output<typeof monologueSchema>;
export type SetAsideRow = z.output<typeof setAsideRowSchema>;
export type StageBacklog = z.output<typeof stageBacklogSchema>;
export type TenantWorker = z.output<typeof tenantWorkerSchema>;
export type ReplyProgress = z.output<typeof replyProgressSchema>;
export type ApiKey = z.output<typeof apiKeySchema>;
export type ActorToken = z.output<typeof actorTokenSchema>;
export const streamEventSchema = z.object({ ...row, conversationId: id, type: z.string(), payload: object });

export const subscriptionSchema = z.object({
  name: z.string(),
  isBridge: z.boolean(),
  types: z.array(z.string()).nullable(),
  tenantId: z.string().nullable(),
  conversationId: id.nullable(),
  includeMonologues: z.boolean(),
  pending: z.int(),
  oldestAt: z.date().nullable(),
  createdAt: z.date(),
});

export const deliverySchema = z.object({
  ...row,
  bridge: z.string(),
  conversationId: id,
  messageId: id.nullable(),
  eventId: id,
  eventType: z.string(),
  status: z.enum(["pending", "sending", "sent", "skipped", "failed"]),
  attempts: z.int(),
  piecesSent: z.int(),
  inDoubt: z.boolean(),
  error: z.string().nullable(),
  retryAt: z.date().nullable(),
  finishedAt: z.date().nullable(),
});

export type StreamEvent = z.output<typeof streamEventSchema>;
export type Subscription = z.output<typeof subscriptionSchema>;
export type DeliveryRecord = z.output<typeof deliverySchema>;
export const scheduleSchema = z.object({
  ...agentWork,
  branchId: id.nullable(),
  prompt: z.string(),
  cron: z.string().nullable(),
  timeZone: z.string(),
  nextRunAt: z.date(),
  lastRunAt: z.date().nullable(),
  paused: z.boolean(),
  byAgent: z.boolean(),
  error: z.string().nullable(),
});

/** One line of `turn_explain`. */
export const findingSchema = z.object({
  agent: z.string().nullable(),
  at: z.date(),
  event: z.string(),
  detail: z.string(),
  actorId: id.nullable(),
  turnId: id.nullable(),
  subjectId: id.nullable(),
});

export type Actor = z.output<typeof actorSchema>;
export type Conversation = z.output<typeof conversationSchema>;
export type Participant = z.output<typeof participantSchema>;
export type Branch = z.output<typeof branchSchema>;
export type Relation = z.output<typeof relationSchema>;
export type Message = z.output<typeof messageSchema>;
export type BlobRecord = z.output<typeof blobSchema>;
export type Turn = z.output<typeof turnSchema>;
export type ToolCall = z.output<typeof toolCallSchema>;
export type Schedule = z.output<typeof scheduleSchema>;
export type Finding = z.output<typeof findingSchema>;
export type Approval = z.output<typeof approvalSchema>;
