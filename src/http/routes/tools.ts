import { z } from "zod";
import type { Json } from "../../core/body.js";
import { approvalSchema, toolCallSchema, toolLabelSchema } from "../../core/records.js";
import { id, shortArray } from "../input.js";
import { onlyPage, pageQuery, pageSchema, readPage } from "../paging.js";
import { route } from "../route.js";
import { readWhatFits } from "../shares/results.js";

const decision = z.strictObject({
  decidedBy: z.string().optional().describe("A key must give it. A token is recorded by its actor's id."),
  reason: z.string().optional(),
});
const attachment = z.strictObject({
  blobId: id,
  to: z.enum(["model", "forum"]).optional(),
  caption: z.string().optional(),
});

export const toolRoutes = [
  route({
    name: "listToolCalls",
    summary: "List the tool calls of a forum or of a turn, newest first",
    method: "get",
    path: "/tool-calls",
    sql: ["tool_list_calls"],
    query: pageQuery({ conversationId: id.optional(), turnId: id.optional() }),
    returns: pageSchema(toolCallSchema),
    handle: ({ tenant, query }) => readPage(query, (page) => tenant.tools.listCalls(page)),
  }),
  route({
    name: "claimToolCalls",
    summary: "Take waiting calls of external tools",
    method: "post",
    path: "/tool-calls/claim",
    sql: ["tool_claim"],
    // A claim of more than fits in an answer is rolled back, and made again for fewer.
    isCostly: true,
    body: z.strictObject({
      names: shortArray(z.string(), 1000),
      maxRows: z.int().optional(),
      leaseMs: z.int().optional(),
    }),
    returns: pageSchema(toolCallSchema),
    async handle({ tenant, body: { names, maxRows = 1, leaseMs } }) {
      const { items } = await readWhatFits(maxRows, (maxRows) => tenant.tools.claim(names, { maxRows, leaseMs }));
      return { items, nextCursor: null };
    },
  }),
  route({
    name: "completeToolCall",
    summary: "Give an external call its result",
    method: "post",
    path: "/tool-calls/:call_id/complete",
    sql: ["tool_complete"],
    body: z.strictObject({
      output: z.unknown().nonoptional("is required"),
      isError: z.boolean().optional(),
      attachments: shortArray(attachment, 100).optional(),
    }),
    returns: toolCallSchema,
    handle: ({ tenant, params, body }) => tenant.tools.complete(params.call_id, body.output as Json, body),
  }),
  route({
    name: "listLabels",
    summary: "List the labels of the calls that are running on a timeline",
    method: "get",
    path: "/conversations/:conversation_id/labels",
    sql: ["tool_list_labels"],
    access: "member",
    query: z.strictObject({ branchId: id.optional() }),
    returns: pageSchema(toolLabelSchema),
    handle: ({ tenant, params, query }) => onlyPage(tenant.tools.listLabels(params.conversation_id, query)),
  }),
  route({
    name: "listApprovals",
    summary: "List approvals, newest first; for a token, those that ask its actor",
    method: "get",
    path: "/approvals",
    sql: ["tool_list_approvals"],
    access: "member",
    query: pageQuery({ conversationId: id.optional(), status: approvalSchema.shape.status.optional() }),
    returns: pageSchema(approvalSchema),
    handle: ({ tenant, query }) => readPage(query, (page) => tenant.tools.listApprovals(page)),
  }),
  route({
    name: "approveToolCall",
    summary: "Let a call run",
    method: "post",
    path: "/approvals/:call_id/approve",
    sql: ["tool_approve"],
    access: "member",
    limit: "posts",
    body: decision,
    returns: approvalSchema,
    handle: ({ tenant, params, body }) => tenant.tools.approve(params.call_id, body),
  }),
  route({
    name: "denyToolCall",
    summary: "Refuse a call; the model is told the reason",
    method: "post",
    path: "/approvals/:call_id/deny",
    sql: ["tool_deny"],
    access: "member",
    limit: "posts",
    body: decision,
    returns: approvalSchema,
    handle: ({ tenant, params, body }) => tenant.tools.deny(params.call_id, body),
  }),
];
