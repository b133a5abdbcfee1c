import { z } from "zod";
import { agentWork, id, row } from "./fields.js";

export const stageBacklogSchema = z.object({
  stage: z.string(),
  pending: z.int(),
  setAside: z.int(),
  oldestAt: z.date(),
});
export type StageBacklog = z.output<typeof stageBacklogSchema>;

export const setAsideRowSchema = z.object({
  ...agentWork,
  id: z.int(),
  stage: z.string(),
  messageId: id.nullable(),
  attempts: z.int(),
  error: z.string().nullable(),
  retryAt: z.date(),
});
export type SetAsideRow = z.output<typeof setAsideRowSchema>;

export const tenantWorkerSchema = z.object({
  id,
  runningTurns: z.int(),
  listening: z.boolean(),
  startedAt: z.date(),
  seenAt: z.date(),
});
export type TenantWorker = z.output<typeof tenantWorkerSchema>;

export const apiKeySchema = z.object({
  ...row,
  name: z.string().nullable(),
  hint: z.string(),
  revokedAt: z.date().nullable(),
});
export type ApiKey = z.output<typeof apiKeySchema>;

export const actorTokenSchema = z.object({ token: z.string(), expiresAt: z.date() });
export type ActorToken = z.output<typeof actorTokenSchema>;
