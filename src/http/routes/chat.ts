import { z } from "zod";
import type { PartInput } from "../../core/body.js";
import { mediaPartType } from "../../core/media-type.js";
import type { ReplyProgress } from "../../core/records.js";
import { errorBody } from "../errors.js";
import { check, id, shortArray } from "../input.js";
import { chatReply } from "../live/chat-reply.js";
import { eventStream, frame } from "../live/event-stream.js";
import { type Call, route } from "../route.js";
import { ownStint } from "./messages.js";

const blobUrl = /^[^?]*\/blobs\/([0-9a-f-]{36})(?:\?|$)/;

const textPart = z.object({ type: z.literal("text"), text: z.string() });

const filePart = z
  .object({
    type: z.literal("file"),
    mediaType: z.string(),
    url: z.string().regex(blobUrl, "must be a blob's URL: upload the file to …/blobs first"),
  })
  .transform(({ mediaType, url }): PartInput => {
    return { type: mediaPartType(mediaType), blobId: blobUrl.exec(url)?.[1] ?? "" };
  });

const lastMessage = z.object({
  id: z.string(),
  role: z.literal("user", "the last message must be the user's"),
  parts: shortArray(z.discriminatedUnion("type", [textPart, filePart], "must be text or file"), 256),
});

function replyStream(
  call: Omit<Call, "params">,
  conversationId: string,
  progress: ReplyProgress | undefined,
): Response {
  if (!progress) return call.context.body(null, 204);
  call.context.header("X-Vercel-AI-UI-Message-Stream", "v1");
  return eventStream(call, async function* (signal) {
    try {
      for await (const chunks of chatReply(call, conversationId, progress, signal))
        yield chunks.map((chunk) => frame(chunk));
    } catch (error) {
      yield [frame({ type: "error", errorText: errorBody(error, call.services.log).error.message })];
    }
    yield [Buffer.from("data: [DONE]\n\n")];
  });
}

export const chatRoutes = [
  route({
    name: "chat",
    summary: "Post the last of an AI SDK chat's messages, and stream the answer in the useChat protocol",
    method: "post",
    path: "/chat",
    access: "member",
    limit: "posts",
    body: z.object({
      id: z.guid("must be a conversation's id: pass it to useChat as `id`").toLowerCase(),
      messages: z.array(z.unknown()).min(1).describe("Only the last is read, because Yoke has the history."),
      authorParticipantId: id.nullish(),
      branchId: id.nullish(),
    }),
    produces: "text/event-stream",
    async handle(call) {
      const { conversations } = call.tenant;
      const { id: conversationId, messages, branchId } = call.body;
      const { id: clientMsgId, parts } = check(lastMessage, messages.at(-1), "the last message");
      const authorParticipantId = call.body.authorParticipantId ?? (await ownStint(call, conversationId));
      const body = { parts, meta: { clientMsgId } };
      const posted = await conversations.postMessage(conversationId, body, { authorParticipantId, branchId });
      return replyStream(call, conversationId, await conversations.replyProgress(conversationId, posted.id));
    },
  }),
  route({
    name: "resumeChat",
    summary: "Stream the answer to the caller's latest post again from its start; 204 if none is under way",
    method: "get",
    path: "/chat/:conversation_id/stream",
    sql: ["conversation_reply_progress"],
    access: "member",
    produces: "text/event-stream",
    async handle(call) {
      const progress = await call.tenant.conversations.replyProgress(call.params.conversation_id);
      return replyStream(call, call.params.conversation_id, progress?.isPending ? progress : undefined);
    },
  }),
];
