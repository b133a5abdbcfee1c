import { z } from "zod";
import { memorySchema } from "../../core/records.js";
import { id } from "../input.js";
import { pageQuery, pageSchema, readPage } from "../paging.js";
import { route } from "../route.js";

export const memoryRoutes = [
  route({
    name: "listMemories",
    summary: "List a person's memories, newest first",
    method: "get",
    path: "/actors/:actor_id/memories",
    access: "member",
    sql: ["memory_list"],
    query: pageQuery({}),
    returns: pageSchema(memorySchema),
    handle: ({ tenant, params, query }) => readPage(query, (page) => tenant.memories.list(params.actor_id, page)),
  }),
  route({
    name: "putMemory",
    summary: "Store something about a person, in place of what had this key",
    method: "put",
    path: "/actors/:actor_id/memories/:key",
    access: "member",
    limit: "posts",
    sql: ["memory_put"],
    body: z.strictObject({ text: z.string().describe("At most 1,000 characters."), sourceMessageId: id.optional() }),
    returns: memorySchema,
    handle: ({ tenant, params, body }) => tenant.memories.put(params.actor_id, params.key, body.text, body),
  }),
  route({
    name: "deleteMemory",
    summary: "Delete a memory",
    method: "delete",
    path: "/actors/:actor_id/memories/:key",
    access: "member",
    limit: "posts",
    sql: ["memory_delete"],
    handle: ({ tenant, params }) => tenant.memories.delete(params.actor_id, params.key),
  }),
];
