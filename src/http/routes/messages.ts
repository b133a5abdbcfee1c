import { z } from "zod";
import { bodySchema } from "../../core/body.js";
import { messageSchema, relationSchema } from "../../core/records.js";
import { checkedInSql, id } from "../input.js";
import { route } from "../route.js";

export const messageRoutes = [
  route({
    name: "postMessage",
    summary: "Post a message",
    method: "post",
    path: "/conversations/:conversation_id/messages",
    sql: ["conversation_post_message"],
    access: "member",
    body: z.strictObject({
      body: checkedInSql(bodySchema),
      authorParticipantId: id.nullish().describe("Default: with a key the system, with a token its actor's stint."),
      type: z.string().optional(),
      relations: checkedInSql(z.array(relationSchema)).optional(),
      branchId: id.nullish(),
    }),
    returns: messageSchema,
    status: 201,
    handle: ({ tenant, params, body }) => tenant.conversations.postMessage(params.conversation_id, body.body, body),
  }),
  route({
    name: "eraseMessage",
    summary: "Erase a message and every copy of it",
    method: "delete",
    path: "/messages/:message_id",
    sql: ["conversation_erase_message"],
    returns: messageSchema,
    handle: ({ tenant, params }) => tenant.conversations.eraseMessage(params.message_id),
  }),
];
