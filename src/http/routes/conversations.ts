import { z } from "zod";
import { branchSchema, conversationSchema, participantSchema } from "../../core/records.js";
import { id, jsonObject } from "../input.js";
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
    body: z.strictObject({ forkedFromMessageId: id }),
    returns: branchSchema,
    status: 201,
    handle: ({ tenant, params, body }) =>
      tenant.conversations.createBranch(params.conversation_id, body.forkedFromMessageId),
  }),
];
