import { z } from "zod";
import { agentWork, id, json, object, row } from "./fields.js";

export const agentInstanceSchema = z.object({
  ...row,
  actorId: id,
  name: z.string(),
  config: object.nullable(),
  version: z.int(),
});
export type AgentInstance = z.output<typeof agentInstanceSchema>;

export const monologueSchema = z.object({
  ...agentWork,
  branchId: id.nullable(),
  forumParticipantId: id,
  state: z.enum(["active", "paused", "left", "compacted"]),
  generation: z.int(),
});
export type Monologue = z.output<typeof monologueSchema>;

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
  requesterActorId: id.nullable(),
  output: json.nullable(),
});
export type Turn = z.output<typeof turnSchema>;

export const toolCallSchema = z.object({
  ...agentWork,
  turnId: id,
  messageId: id,
  toolCallId: z.string(),
  name: z.string(),
  input: json,
  kind: z.enum(["worker", "sql", "external", "agent", "output"]),
  status: z.enum(["approval", "ready", "running", "done"]),
  attempts: z.int(),
  isError: z.boolean().nullable(),
  dueAt: z.date().nullable(),
  startedAt: z.date().nullable(),
  finishedAt: z.date().nullable(),
  requesterActorId: id.nullable(),
});
export type ToolCall = z.output<typeof toolCallSchema>;

/** What an agent is doing now, as its forum may know it. */
export const toolLabelSchema = z.object({ turnId: id, participantId: id, label: z.string() });
export type ToolLabel = z.output<typeof toolLabelSchema>;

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
  approver: z.enum(["app", "requester"]),
  requesterActorId: id.nullable(),
  childConversationId: id.nullable(),
});
export type Approval = z.output<typeof approvalSchema>;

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
export type Schedule = z.output<typeof scheduleSchema>;

export const replyProgressSchema = z.object({
  postId: id,
  seq: z.int(),
  branchId: id.nullable(),
  turnIds: z.array(id),
  isPending: z.boolean(),
  hasFailed: z.boolean(),
  lastSeq: z.int(),
});
export type ReplyProgress = z.output<typeof replyProgressSchema>;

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
export type Finding = z.output<typeof findingSchema>;
