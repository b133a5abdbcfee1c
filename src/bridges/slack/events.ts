import { z } from "zod";

const id = z.string().regex(/^[A-Z0-9]{1,64}$/);
const ts = z.string().regex(/^\d{1,12}\.\d{1,8}$/);
const text = z.string().default("");

const fileSchema = z.object({
  id: z.string(),
  name: z.string().nullish(),
  mimetype: z.string().nullish(),
  size: z.number().nullish(),
  url_private: z.string().nullish(),
});

/** What a person wrote. Posts by bots, ours too, carry a bot_id even when they have no subtype. */
const writtenSchema = z.object({
  subtype: z.enum(["file_share", "thread_broadcast", "me_message"]).optional(),
  bot_id: z.null().optional(),
  user: id,
  ts,
  thread_ts: ts.optional(),
  text,
  files: z.array(fileSchema).default([]),
  edited: z.object({ ts }).optional(),
});

const inChannel = { type: z.literal("message"), channel: id, ts };
const changed = { ...inChannel, subtype: z.literal("message_changed") };
const tagged = <const Kind extends string, Shape extends z.ZodRawShape>(kind: Kind, shape: Shape) =>
  z.object(shape).transform((event) => ({ ...event, kind }));

/** The events that Yoke takes. Whatever else Slack sends fits none of these, and is ignored. */
const eventSchema = z.union([
  tagged("message", {
    ...writtenSchema.shape,
    type: z.enum(["message", "app_mention"]),
    channel: id,
    channel_type: z.string().optional(),
  }),
  tagged("edit", { ...changed, message: writtenSchema, previous_message: z.object({ text }).optional() }),
  // A deleted message that has replies stays, as a tombstone.
  tagged("tombstone", { ...changed, message: z.object({ subtype: z.literal("tombstone"), ts }) }),
  tagged("deletion", { ...inChannel, subtype: z.literal("message_deleted"), deleted_ts: ts }),
  tagged("reaction", {
    type: z.enum(["reaction_added", "reaction_removed"]),
    user: id,
    reaction: z.string().max(200),
    item: z.object({ channel: id, ts }),
    event_ts: ts,
  }),
]);

export const envelopeSchema = z.object({
  team_id: z.string().nullish(),
  authorizations: z.array(z.object({ team_id: z.string().nullish(), enterprise_id: z.string().nullish() })).default([]),
  event: eventSchema,
});

export type SlackEvent = z.output<typeof eventSchema>;
export type SlackMessage = Extract<SlackEvent, { kind: "message" }>;
export type SlackFile = z.output<typeof fileSchema>;
