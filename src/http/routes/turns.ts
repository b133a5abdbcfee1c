import { findingSchema, turnSchema } from "../../core/records.js";
import { id } from "../input.js";
import { onlyPage, pageQuery, pageSchema, readPage } from "../paging.js";
import { route } from "../route.js";

export const turnRoutes = [
  route({
    name: "listTurns",
    summary: "List turns, newest first: a forum's, or the tenant's with any one status but done",
    method: "get",
    path: "/turns",
    sql: ["turn_list"],
    query: pageQuery({ conversationId: id.optional(), status: turnSchema.shape.status.optional() }),
    returns: pageSchema(turnSchema),
    handle: ({ tenant, query }) => readPage(query, (page) => tenant.turns.list(page)),
  }),
  route({
    name: "getTurn",
    summary: "Get a turn",
    method: "get",
    path: "/turns/:turn_id",
    sql: ["turn_get"],
    returns: turnSchema,
    handle: ({ tenant, params }) => tenant.turns.get(params.turn_id),
  }),
  route({
    name: "listTurnsForMessage",
    summary: "List the turns that took or wrote a message, one for each agent",
    method: "get",
    path: "/messages/:message_id/turns",
    sql: ["turn_for_message"],
    returns: pageSchema(turnSchema),
    handle: ({ tenant, params }) => onlyPage(tenant.turns.forMessage(params.message_id)),
  }),
  route({
    name: "explainMessage",
    summary: "Say why a message got its answer, or got none",
    method: "get",
    path: "/messages/:message_id/explanation",
    sql: ["turn_explain"],
    returns: pageSchema(findingSchema),
    handle: ({ tenant, params }) => onlyPage(tenant.turns.explain(params.message_id)),
  }),
  route({
    name: "cancelTurn",
    summary: "Stop a turn",
    method: "post",
    path: "/turns/:turn_id/cancel",
    sql: ["turn_cancel"],
    returns: turnSchema,
    handle: ({ tenant, params }) => tenant.turns.cancel(params.turn_id),
  }),
  route({
    name: "retryTurn",
    summary: "Queue a failed or cancelled turn again",
    method: "post",
    path: "/turns/:turn_id/retry",
    sql: ["turn_retry"],
    returns: turnSchema,
    handle: ({ tenant, params }) => tenant.turns.retry(params.turn_id),
  }),
];
