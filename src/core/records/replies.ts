import { z } from "zod";
import { agentWork, id, json } from "./fields.js";

export const heldReplySchema = z.object({
  ...agentWork,
  text: z.string(),
  reason: z.string().nullable(),
  calls: z.array(z.object({ name: z.string(), input: json })),
  branchId: id.nullable(),
  turnId: id,
  messageId: id,
  expiresAt: z.date(),
  requesterActorId: id.nullable(),
  childConversationId: id.nullable(),
});
export type HeldReply = z.output<typeof heldReplySchema>;
