import { z } from "zod";
import { citationSchema, documentSchema, passageSchema } from "../../core/records.js";
import { HttpError } from "../errors.js";
import { id, shortArray } from "../input.js";
import { onlyPage, pageQuery, pageSchema, readPage } from "../paging.js";
import { route } from "../route.js";

// A key is often a path or a URL, which proxies rewrite within a path, so it travels in the body or the query.
const named = z.strictObject({ collection: z.string(), key: z.string() });

export const documentRoutes = [
  route({
    name: "putDocument",
    summary: "Store a document, in place of any that has its collection and key",
    method: "put",
    path: "/documents",
    sql: ["document_put"],
    isCostly: true,
    body: named.extend({ title: z.string(), body: z.string(), url: z.string().nullish() }),
    returns: documentSchema,
    handle: ({ tenant, body }) => tenant.documents.put(body.collection, body.key, body),
  }),
  route({
    name: "listDocuments",
    summary: "List documents, oldest first",
    method: "get",
    path: "/documents",
    sql: ["document_list"],
    query: pageQuery({ collection: z.string().optional() }),
    returns: pageSchema(documentSchema),
    handle: ({ tenant, query }) => readPage(query, (page) => tenant.documents.list(page)),
  }),
  route({
    name: "searchDocuments",
    summary: "Find the passages that best answer a question, best first",
    method: "post",
    path: "/documents/search",
    sql: ["document_search"],
    isCostly: true,
    body: z.strictObject({
      query: z.string().describe("In plain words."),
      collections: shortArray(z.string(), 100).optional(),
      limit: z.int().min(1).max(100).default(10),
    }),
    returns: pageSchema(passageSchema),
    handle: ({ tenant, body: { query, collections, limit } }) =>
      onlyPage(tenant.documents.search(query, { collections, maxRows: limit })),
  }),
  route({
    name: "deleteDocument",
    summary: "Delete a document with its passages",
    method: "delete",
    path: "/documents",
    sql: ["document_delete"],
    query: named,
    async handle({ tenant, query: { collection, key } }) {
      if (!(await tenant.documents.delete(collection, key))) throw new HttpError("YK404", "the document was not found");
    },
  }),
  route({
    name: "listCitations",
    summary: "List the passages that a forum's replies cite, oldest first",
    method: "get",
    path: "/conversations/:conversation_id/citations",
    sql: ["citation_list"],
    access: "member",
    query: pageQuery({ messageId: id.optional() }),
    returns: pageSchema(citationSchema),
    handle: ({ tenant, params, query }) =>
      readPage(query, (page) => tenant.citations.list(params.conversation_id, page)),
  }),
];
