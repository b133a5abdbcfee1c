import { z } from "zod";
import { type Body, partSchema, storedMetaSchema } from "../body.js";
import { id, object, row } from "./fields.js";

export const actorSchema = z.object({ ...row, key: z.string().nullable(), isAgent: z.boolean(), metadata: object });
export type Actor = z.output<typeof actorSchema>;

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
export type Conversation = z.output<typeof conversationSchema>;

export const participantSchema = z.object({
  id,
  tenantId: z.string(),
  conversationId: id,
  actorId: id,
  joinedAt: z.date(),
  leftAt: z.date().nullable(),
  metadata: object,
});
export type Participant = z.output<typeof participantSchema>;

export const rosterEntrySchema = participantSchema.extend({ name: z.string().nullable(), isAgent: z.boolean() });
export type RosterEntry = z.output<typeof rosterEntrySchema>;

export const branchSchema = z.object({
  ...row,
  conversationId: id,
  forkedFromMessageId: id,
  parentBranchId: id.nullable(),
  forkSeq: z.int(),
});
export type Branch = z.output<typeof branchSchema>;

export const relationSchema = z.object({
  relationType: z.enum(["reply", "edit", "reaction", "mirror"]),
  targetMessageId: id,
});
export type Relation = z.output<typeof relationSchema>;

export const messageSchema = z.object({
  ...row,
  conversationId: id,
  seq: z.int(),
  type: z.string(),
  authorParticipantId: id.nullable(),
  body: z.object({ parts: z.array(partSchema), meta: storedMetaSchema.optional() }) as z.ZodType<Body>,
  branchId: id.nullable(),
  erasedAt: z.date().nullable(),
  sourceMessageId: id.nullable(),
  turnId: id.nullable(),
  inMonologue: z.boolean(),
  gate: z.string().nullable(),
  trace: object.nullable(),
});
export type Message = z.output<typeof messageSchema>;

export const linkedMessageSchema = messageSchema.extend({ relations: z.array(relationSchema) });
export type LinkedMessage = z.output<typeof linkedMessageSchema>;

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
export type BlobRecord = z.output<typeof blobSchema>;
