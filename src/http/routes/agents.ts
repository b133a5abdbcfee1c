import { z } from "zod";
import { actorSchema, agentInstanceSchema, monologueSchema, participantSchema } from "../../core/records.js";
import { id, jsonObject } from "../input.js";
import { pageQuery, pageSchema, readPage } from "../paging.js";
import { route } from "../route.js";

export const agentRoutes = [
  route({
    name: "createAgent",
    summary: "Create the agent of this name, or return it; a config replaces the stored one",
    method: "post",
    path: "/agents",
    sql: ["agent_create"],
    isCostly: true,
    body: z.strictObject({ name: z.string(), config: jsonObject.nullish() }),
    returns: actorSchema,
    status: 201,
    handle: ({ tenant, body }) => tenant.agents.create(body.name, body.config),
  }),
  route({
    name: "listAgents",
    summary: "List agents with their stored configs, oldest first",
    method: "get",
    path: "/agents",
    sql: ["agent_list"],
    query: pageQuery({}),
    returns: pageSchema(agentInstanceSchema),
    handle: ({ tenant, query }) => readPage(query, (page) => tenant.agents.list(page)),
  }),
  route({
    name: "listMonologues",
    summary: "List a forum's monologues, newest first",
    method: "get",
    path: "/conversations/:conversation_id/monologues",
    sql: ["agent_list_monologues"],
    query: pageQuery({}),
    returns: pageSchema(monologueSchema),
    handle: ({ tenant, params, query }) =>
      readPage(query, (page) => tenant.agents.listMonologues(params.conversation_id, page)),
  }),
  route({
    name: "pauseAgent",
    summary: "Silence an agent in one forum",
    method: "post",
    path: "/conversations/:conversation_id/agents/:actor_id/pause",
    sql: ["agent_pause"],
    handle: ({ tenant, params }) => tenant.agents.pause(params.conversation_id, params.actor_id),
  }),
  route({
    name: "resumeAgent",
    summary: "Let a paused agent answer again",
    method: "post",
    path: "/conversations/:conversation_id/agents/:actor_id/resume",
    sql: ["agent_resume"],
    handle: ({ tenant, params }) => tenant.agents.resume(params.conversation_id, params.actor_id),
  }),
  route({
    name: "handOver",
    summary: "Put another agent in this one's place",
    method: "post",
    path: "/conversations/:conversation_id/agents/:actor_id/handoff",
    sql: ["agent_handoff"],
    body: z.strictObject({ toActorId: id, note: z.string().nullish() }),
    returns: participantSchema,
    status: 201,
    handle: ({ tenant, params, body }) =>
      tenant.agents.handoff(params.conversation_id, params.actor_id, body.toActorId, body),
  }),
  route({
    name: "compactAgent",
    summary: "Have an agent summarise its monologue",
    method: "post",
    path: "/conversations/:conversation_id/agents/:actor_id/compact",
    sql: ["agent_compact"],
    body: z.strictObject({ branchId: id.nullish() }),
    handle: ({ tenant, params, body }) => tenant.agents.compact(params.conversation_id, params.actor_id, body),
  }),
];
