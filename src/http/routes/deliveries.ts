import { z } from "zod";
import { deliverySchema } from "../../core/records.js";
import { id } from "../input.js";
import { pageQuery, pageSchema, readPage } from "../paging.js";
import { route } from "../route.js";

export const deliveryRoutes = [
  route({
    name: "listDeliveries",
    summary: "List what bridges send, newest first: all of a conversation's, or else the tenant's that have failed",
    method: "get",
    path: "/deliveries",
    sql: ["delivery_list"],
    query: pageQuery({ conversationId: id.optional() }),
    returns: pageSchema(deliverySchema),
    handle: ({ tenant, query }) => readPage(query, (page) => tenant.deliveries.list(page)),
  }),
  route({
    name: "retryDelivery",
    summary: "Queue a failed delivery again",
    method: "post",
    path: "/deliveries/:delivery_id/retry",
    sql: ["delivery_retry"],
    returns: deliverySchema,
    handle: ({ tenant, params }) => tenant.deliveries.retry(params.delivery_id),
  }),
  route({
    name: "lookUpThread",
    summary: "Find the forum and the message that a chat platform's ids stand for",
    method: "get",
    path: "/bridges/:bridge/lookup",
    sql: ["bridge_lookup"],
    query: z.strictObject({ thread: z.string(), id: z.string().optional() }),
    returns: z.object({ conversationId: id.nullable(), messageId: id.nullable() }),
    handle: ({ tenant, params, query }) => tenant.bridges.lookup(params.bridge, query.thread, query.id),
  }),
];
