import { z } from "zod";
import { id, row } from "./fields.js";

export const memorySchema = z.object({
  ...row,
  actorId: id,
  key: z.string(),
  text: z.string(),
  writtenBy: z.enum(["app", "member", "agent"]),
  sourceMessageId: id.nullable(),
  turnId: id.nullable(),
});
export type Memory = z.output<typeof memorySchema>;
