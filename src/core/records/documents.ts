import { z } from "zod";
import { id, row } from "./fields.js";

const ofDocument = { collection: z.string(), key: z.string(), title: z.string(), url: z.string().nullable() };
const ofPassage = { ...ofDocument, headings: z.array(z.string()), text: z.string() };

export const documentSchema = z.object({ ...row, ...ofDocument, sizeBytes: z.int(), updatedAt: z.date() });
export type DocumentRecord = z.output<typeof documentSchema>;

export const passageSchema = z.object({ id, documentId: id, ...ofPassage, ordinal: z.int(), score: z.number() });
export type Passage = z.output<typeof passageSchema>;

export const citationSchema = z.object({
  ...row,
  conversationId: id,
  messageId: id,
  number: z.int(),
  ...ofPassage,
  resultMessageId: id,
});
export type Citation = z.output<typeof citationSchema>;
