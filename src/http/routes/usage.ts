import { z } from "zod";
import { usageDaySchema } from "../../core/records.js";
import { onlyPage, pageSchema } from "../paging.js";
import { route } from "../route.js";

const day = z.iso.date("must be a date, written YYYY-MM-DD").optional();

export const usageRoutes = [
  route({
    name: "listUsageByDay",
    summary: "List the tenant's tokens and cost for each day (UTC), agent and model: the last 30 days by default",
    method: "get",
    path: "/usage",
    sql: ["usage_by_day"],
    query: z.strictObject({ firstDay: day, lastDay: day, agentName: z.string().optional() }),
    returns: pageSchema(usageDaySchema),
    handle: ({ tenant, query }) => onlyPage(tenant.usage.byDay(query)),
  }),
];
