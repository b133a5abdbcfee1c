import { z } from "zod";
import { id, object, row } from "./fields.js";

export const streamEventSchema = z.object({ ...row, conversationId: id, type: z.string(), payload: object });
export type StreamEvent = z.output<typeof streamEventSchema>;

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
export type Subscription = z.output<typeof subscriptionSchema>;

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
export type DeliveryRecord = z.output<typeof deliverySchema>;
