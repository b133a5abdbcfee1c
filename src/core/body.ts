import { z } from "zod";
import type { ExactNumber } from "./json.js";

/** The limits that SQL enforces on what callers store. */
export const limits = {
  bodyBytes: 1024 * 1024,
  parts: 256,
  jsonDepth: 64,
  pageRows: 1000,
  nameBytes: 255,
} as const;

export type Json = string | number | ExactNumber | boolean | null | Json[] | { [key: string]: Json };
export type JsonObject = { [key: string]: Json };

const utf8 = new TextEncoder();
const name = z
  .string()
  .min(1)
  .refine((text) => utf8.encode(text).length <= limits.nameBytes, `must be at most ${limits.nameBytes} bytes`);
const json = z.unknown().refine((value) => value !== undefined, "is required") as z.ZodType<Json>;

/** Opaque to Yoke: stored unchanged, replayed to the provider that wrote it, never forwarded. */
const providerData = json.optional();
const noInlineBytes = z.never("must not hold inline bytes: register a blob and pass its blobId").optional();

export const textPartSchema = z.object({
  type: z.literal("text"),
  text: z.string(),
  format: z.enum(["plain", "markdown"]).default("plain"),
  providerData,
});

export const mediaPartSchema = z.object({
  type: z.enum(["image", "audio", "video", "file"]),
  blobId: z.guid().toLowerCase(),
  caption: z.string().optional(),
  providerData,
  data: noInlineBytes,
  bytes: noInlineBytes,
  base64: noInlineBytes,
  url: noInlineBytes,
});

export const reasoningPartSchema = z.object({ type: z.literal("reasoning"), text: z.string(), providerData });

export const toolCallPartSchema = z.object({
  type: z.literal("tool_call"),
  toolCallId: name,
  name,
  input: json,
  /** What the tool's schema made of `input`, where that differs: what an approver sees, and what runs. */
  checkedInput: json.optional(),
  providerData,
});

export const toolResultPartSchema = z.object({
  type: z.literal("tool_result"),
  toolCallId: name,
  output: json,
  isError: z.boolean().default(false),
  providerData,
});

export const partSchema = z.discriminatedUnion("type", [
  textPartSchema,
  mediaPartSchema,
  reasoningPartSchema,
  toolCallPartSchema,
  toolResultPartSchema,
]);

export const metaSchema = z.object({
  clientMsgId: name.optional(),
  sourceConversationId: z.string().optional(),
  sourceMessageId: z.string().optional(),
  sourceActorId: z.string().optional(),
  followUp: z.boolean().optional(),
  guardianInject: z.boolean().optional(),
});

/** Only egress writes `citations`: the documents for which a reply has a `[number]`. */
export const storedMetaSchema = metaSchema.extend({
  citations: z
    .array(z.object({ number: z.int(), collection: name, key: name, title: z.string(), url: z.string().optional() }))
    .optional(),
});

/** The shape of a message body. Its size, its depth and its blobs are checked by the database alone. */
export const bodySchema = z
  .object({ parts: z.array(partSchema).min(1).max(limits.parts), meta: metaSchema.optional() })
  .overwrite((body) => (body.meta && Object.keys(body.meta).length === 0 ? { parts: body.parts } : body));

export type TextPart = z.output<typeof textPartSchema>;
export type MediaPart = z.output<typeof mediaPartSchema> & {
  /** Only in a prompt for a provider: the room that the file's text has. */
  textTokens?: number;
};
export type ReasoningPart = z.output<typeof reasoningPartSchema>;
export type ToolCallPart = z.output<typeof toolCallPartSchema>;
export type ToolResultPart = z.output<typeof toolResultPartSchema>;
export type Part = TextPart | MediaPart | ReasoningPart | ToolCallPart | ToolResultPart;
export type Body = z.output<typeof bodySchema> & { meta?: z.output<typeof storedMetaSchema> };

/** A part or body as a caller writes it, before defaults are filled in. */
export type PartInput = z.input<typeof partSchema>;
export type BodyInput = z.input<typeof bodySchema>;

/** The text parts of a body, joined by blank lines. */
export function textOf(body: { parts: readonly PartInput[] }): string {
  return body.parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n\n");
}
