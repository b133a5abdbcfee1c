import { z } from "zod";
import { heldReplySchema, turnSchema } from "../../core/records.js";
import { id } from "../input.js";
import { pageQuery, pageSchema, readPage } from "../paging.js";
import { route } from "../route.js";

export const replyRoutes = [
  route({
    name: "listHeldReplies",
    summary: "List the replies that are held, newest first",
    method: "get",
    path: "/held-replies",
    sql: ["reply_list_held"],
    query: pageQuery({ conversationId: id.optional() }),
    returns: pageSchema(heldReplySchema),
    handle: ({ tenant, query }) => readPage(query, (page) => tenant.replies.listHeld(page)),
  }),
  route({
    name: "releaseReply",
    summary: "Send a held reply, edited if text is given",
    method: "post",
    path: "/held-replies/:reply_id/release",
    sql: ["reply_release"],
    body: z.strictObject({ decidedBy: z.string(), text: z.string().optional() }),
    returns: turnSchema,
    handle: ({ tenant, params, body }) => tenant.replies.release(params.reply_id, body),
  }),
  route({
    name: "discardReply",
    summary: "Drop a held reply, and cancel its turn",
    method: "post",
    path: "/held-replies/:reply_id/discard",
    sql: ["reply_discard"],
    body: z.strictObject({ decidedBy: z.string() }),
    returns: turnSchema,
    handle: ({ tenant, params, body }) => tenant.replies.discard(params.reply_id, body),
  }),
];
