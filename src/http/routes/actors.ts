import { z } from "zod";
import { actorSchema, actorTokenSchema } from "../../core/records.js";
import { id, jsonObject } from "../input.js";
import { route } from "../route.js";

export const creation = z.strictObject({
  key: z.string().nullish().describe("Your own id for it. Creating twice returns the same row."),
  metadata: jsonObject.optional(),
});

export const actorRoutes = [
  route({
    name: "createActor",
    summary: "Create a person or a system that can take part in conversations",
    method: "post",
    path: "/actors",
    sql: ["conversation_create_actor"],
    body: creation,
    returns: actorSchema,
    status: 201,
    handle: ({ tenant, body }) => tenant.conversations.createActor(body),
  }),
  route({
    name: "updateActor",
    summary: "Replace an actor's metadata, such as its name",
    method: "put",
    path: "/actors/:actor_id",
    sql: ["conversation_update_actor"],
    body: z.strictObject({ metadata: jsonObject }),
    returns: actorSchema,
    handle: ({ tenant, params, body }) => tenant.conversations.updateActor(params.actor_id, body.metadata),
  }),
  route({
    name: "mintToken",
    summary: "Mint a short-lived token with which an actor can do what a member can",
    method: "post",
    path: "/actors/:actor_id/tokens",
    sql: ["key_mint_token"],
    body: z.strictObject({ lifetimeMs: z.int().optional().describe("From a second to a day. Default: an hour.") }),
    returns: actorTokenSchema,
    status: 201,
    handle: ({ tenant, caller, params, body }) => tenant.keys.mintToken(caller.keyId, params.actor_id, body),
  }),
  route({
    name: "getCaller",
    summary: "Say whose key or token this is",
    method: "get",
    path: "/me",
    access: "member",
    returns: z.object({ tenantId: z.string(), keyId: id, actorId: id.nullable(), expiresAt: z.date().nullable() }),
    handle: async ({ caller }) => caller,
  }),
];
