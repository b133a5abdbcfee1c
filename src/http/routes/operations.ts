import { z } from "zod";
import { setAsideRowSchema, stageBacklogSchema, tenantWorkerSchema } from "../../core/records.js";
import { HttpError } from "../errors.js";
import { check, queryInteger } from "../input.js";
import { onlyPage, pageQuery, pageSchema, readPage } from "../paging.js";
import { route } from "../route.js";

export const operationRoutes = [
  route({
    name: "getBacklog",
    summary: "Count the tenant's work not yet done, for each stage that has some",
    method: "get",
    path: "/backlog",
    sql: ["tenant_backlog"],
    returns: pageSchema(stageBacklogSchema),
    handle: ({ tenant }) => onlyPage(tenant.backlog()),
  }),
  route({
    name: "listWorkers",
    summary: "List the workers heard from in the last 10 seconds",
    method: "get",
    path: "/workers",
    sql: ["tenant_workers"],
    returns: pageSchema(tenantWorkerSchema),
    handle: ({ tenant }) => onlyPage(tenant.workers()),
  }),
  route({
    name: "listSetAside",
    summary: "List the copies that failed and are being retried, oldest first",
    method: "get",
    path: "/set-aside",
    sql: ["set_aside_list"],
    query: pageQuery({ cursor: queryInteger.optional() }),
    returns: pageSchema(setAsideRowSchema),
    handle: ({ tenant, query }) => readPage(query, (page) => tenant.setAside.list(page)),
  }),
  route({
    name: "retrySetAside",
    summary: "Try a failed copy again now",
    method: "post",
    path: "/set-aside/:id/retry",
    sql: ["set_aside_retry"],
    handle: ({ tenant, params }) => tenant.setAside.retry(check(queryInteger, params.id, "id")),
  }),
  route({
    name: "discardSetAside",
    summary: "Give a failed copy up, so that those behind it move on",
    method: "post",
    path: "/set-aside/:id/discard",
    sql: ["set_aside_discard"],
    handle: ({ tenant, params }) => tenant.setAside.discard(check(queryInteger, params.id, "id")),
  }),
  route({
    name: "deleteTenant",
    summary: "Delete everything that Yoke holds for the tenant, its keys too",
    method: "delete",
    path: "",
    sql: ["tenant_delete"],
    // URL parsers resolve `..`, so a careless `/conversations/${id}` in an app could arrive here.
    query: z.strictObject({ confirm: z.string("must be the tenant's id") }),
    async handle({ tenant, caller, query }) {
      if (query.confirm !== caller.tenantId) throw new HttpError("YK400", "confirm: must be the tenant's id");
      await tenant.delete();
    },
  }),
];
