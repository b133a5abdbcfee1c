import { z } from "zod";
import { branchSchema, conversationSchema, participantSchema, rosterEntrySchema } from "../../core/records.js";
import { id, jsonObject, queryFlag } from "../input.js";
import { pageQuery, pageSchema, readPage } from "../paging.js";
import { route } from "../route.js";
import { creation } from "./actors.js";

export const conversationRoutes = [
  route({
    name: "createConversation",
    summary: "Create a forum",
    method: "post",
    path: "/conversations",
    sql: ["conversation_create"],
    body: creation,
    returns: conversationSchema,
    status: 201,
    handle: ({ tenant, body }) => tenant.conversations.create(body),
  }),
  route({
    name: "listConversations",
    summary: "List forums, newest first; with a token, its actor's own",
    method: "get",
    path: "/conversations",
    sql: ["conversation_list"],
    access: "member",
    query: pageQuery({ actorId: id.optional(), key: z.string().optional() }),
    returns: pageSchema(conversationSchema),
    handle: ({ tenant, query }) => readPage(query, (page) => tenant.conversations.list(page)),
  }),
  route({
    name: "getConversation",
    summary: "Get a forum or a monologue",
    method: "get",
    path: "/conversations/:conversation_id",
    sql: ["conversation_get"],
    access: "member",
    returns: conversationSchema,
    handle: ({ tenant, params }) => tenant.conversations.get(params.conversation_id),
  }),
  route({
    name: "deleteConversation",
    summary: "Delete a forum with its monologues",
    method: "delete",
    path: "/conversations/:conversation_id",
    sql: ["conversation_delete"],
    handle: ({ tenant, params }) => tenant.conversations.delete(params.conversation_id),
  }),
  route({
    name: "addParticipant",
    summary: "Add a person or an agent to a conversation",
    method: "post",
    path: "/conversations/:conversation_id/participants",
    sql: ["conversation_add_participant"],
    body: z.strictObject({ actorId: id, metadata: jsonObject.optional() }),
    returns: participantSchema,
    status: 201,
    handle: ({ tenant, params, body }) =>
      tenant.conversations.addParticipant(params.conversation_id, body.actorId, body),
  }),
  route({
    name: "listParticipants",
    summary: "List stints with their actors' names, oldest first",
    method: "get",
    path: "/conversations/:conversation_id/participants",
    sql: ["conversation_roster"],
    access: "member",
    query: pageQuery({ includeLeft: queryFlag.optional(), actorId: id.optional() }),
    returns: pageSchema(rosterEntrySchema),
    handle: ({ tenant, params, query }) =>
      readPage(query, (page) => tenant.conversations.roster(params.conversation_id, page)),
  }),
  route({
    name: "leaveParticipant",
    summary: "End a stint",
    method: "post",
    path: "/participants/:participant_id/leave",
    sql: ["conversation_leave_participant"],
    access: "member",
    returns: participantSchema,
    handle: ({ tenant, params }) => tenant.conversations.leaveParticipant(params.participant_id),
  }),
  route({
    name: "createBranch",
    summary: "Fork a forum after one of its messages",
    method: "post",
    path: "/conversations/:conversation_id/branches",
    sql: ["conversation_create_branch"],
    access: "member",
    limit: "branches",
    body: z.strictObject({ forkedFromMessageId: id }),
    returns: branchSchema,
    status: 201,
    handle: ({ tenant, params, body }) =>
      tenant.conversations.createBranch(params.conversation_id, body.forkedFromMessageId),
  }),
  route({
    name: "listBranches",
    summary: "List a forum's branches, oldest first",
    method: "get",
    path: "/conversations/:conversation_id/branches",
    sql: ["conversation_list_branches"],
    access: "member",
    query: pageQuery({}),
    returns: pageSchema(branchSchema),
    handle: ({ tenant, params, query }) =>
      readPage(query, (page) => tenant.conversations.listBranches(params.conversation_id, page)),
  }),
];
