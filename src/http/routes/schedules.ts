import { z } from "zod";
import { scheduleSchema } from "../../core/records.js";
import { id } from "../input.js";
import { pageQuery, pageSchema, readPage } from "../paging.js";
import { route } from "../route.js";

export const scheduleRoutes = [
  route({
    name: "createSchedule",
    summary: "Set a timer that gives an agent a prompt, once or by a cron expression",
    method: "post",
    path: "/conversations/:conversation_id/agents/:actor_id/schedules",
    sql: ["agent_schedule"],
    body: z.strictObject({
      prompt: z.string(),
      runAt: z.iso
        .datetime({ offset: true, error: "must be a time with its offset, like 2030-01-31T09:00:00Z" })
        .nullish(),
      cron: z.string().nullish(),
      timeZone: z.string().optional(),
      branchId: id.nullish(),
    }),
    returns: scheduleSchema,
    status: 201,
    handle: ({ tenant, params, body }) =>
      tenant.agents.schedule(params.conversation_id, params.actor_id, body.prompt, body),
  }),
  route({
    name: "listSchedules",
    summary: "List a forum's timers, oldest first",
    method: "get",
    path: "/conversations/:conversation_id/schedules",
    sql: ["agent_list_schedules"],
    query: pageQuery({}),
    returns: pageSchema(scheduleSchema),
    handle: ({ tenant, params, query }) =>
      readPage(query, (page) => tenant.agents.listSchedules(params.conversation_id, page)),
  }),
  route({
    name: "deleteSchedule",
    summary: "Remove a timer",
    method: "delete",
    path: "/schedules/:schedule_id",
    sql: ["agent_unschedule"],
    returns: scheduleSchema,
    handle: ({ tenant, params }) => tenant.agents.unschedule(params.schedule_id),
  }),
];
