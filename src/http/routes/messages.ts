import { z } from "zod";
import { bodySchema } from "../../core/body.js";
import { linkedMessageSchema, messageSchema, relationSchema } from "../../core/records.js";
import { check, checkedInSql, id, queryInteger, queryIntegerFrom } from "../input.js";
import { pageQuery, pageSchema, readPage } from "../paging.js";
import { type Call, route } from "../route.js";
import { readWhatFits } from "../shares/results.js";

/** The stint that a caller posts as when it names none. Null is the system, which the database refuses to a member. */
export async function ownStint(
  { caller: { actorId }, tenant }: Pick<Call, "caller" | "tenant">,
  conversationId: string,
): Promise<string | null> {
  if (actorId === null) return null;
  return (await tenant.conversations.roster(conversationId, { actorId }))[0]?.id ?? null;
}

const seqCursor = z.string().regex(/^(after|before)-\d{1,10}$/, "must be the nextCursor of a page of messages");

export const messageRoutes = [
  route({
    name: "postMessage",
    summary: "Post a message",
    method: "post",
    path: "/conversations/:conversation_id/messages",
    sql: ["conversation_post_message"],
    access: "member",
    limit: "posts",
    body: z.strictObject({
      body: checkedInSql(bodySchema),
      authorParticipantId: id.nullish().describe("Default: with a key the system, with a token its actor's stint."),
      type: z.string().optional(),
      relations: checkedInSql(z.array(relationSchema)).optional(),
      branchId: id.nullish(),
    }),
    returns: messageSchema,
    status: 201,
    async handle(call) {
      const { tenant, params, body } = call;
      const authorParticipantId = body.authorParticipantId ?? (await ownStint(call, params.conversation_id));
      const { body: content, ...options } = body;
      return tenant.conversations.postMessage(params.conversation_id, content, { ...options, authorParticipantId });
    },
  }),
  route({
    name: "listMessages",
    summary: "Read a timeline in seq order: the latest page and then older ones, or with afterSeq forwards",
    method: "get",
    path: "/conversations/:conversation_id/messages",
    sql: ["conversation_transcript"],
    access: "member",
    query: pageQuery({
      viewerActorId: id.optional().describe("With a key, refuses the read unless this actor may see the conversation."),
      branchId: id.optional(),
      afterSeq: queryInteger.optional(),
      beforeSeq: queryInteger.optional(),
      cursor: seqCursor.optional(),
    }),
    returns: pageSchema(linkedMessageSchema),
    async handle({ tenant, params, query }) {
      const [direction, seq] = query.cursor?.split("-") ?? [];
      const page = { ...query, ...(direction && { [`${direction}Seq`]: Number(seq) }) };
      const { items } = await readWhatFits(query.limit, (maxRows) =>
        tenant.conversations.transcript(params.conversation_id, { ...page, maxRows }),
      );
      const [first, last] = [items[0], items.at(-1)];
      if (page.afterSeq !== undefined) return { items, nextCursor: last ? `after-${last.seq}` : null };
      // Every timeline begins at seq 1.
      return { items, nextCursor: first && first.seq > 1 ? `before-${first.seq}` : null };
    },
  }),
  route({
    name: "searchMessages",
    summary: "Find messages by their words, newest first, among those that an actor can see",
    method: "get",
    path: "/search",
    sql: ["conversation_search"],
    access: "member",
    limit: "searches",
    isCostly: true,
    query: pageQuery({
      query: z.string().describe("In web search syntax."),
      viewerActorId: id.optional().describe("Required with a key."),
      conversationId: id.optional(),
      branchId: id.optional(),
      limit: queryIntegerFrom(1, 100).default(20),
    }),
    returns: pageSchema(messageSchema),
    async handle({ tenant, caller, query }) {
      const viewerActorId = check(id, query.viewerActorId ?? caller.actorId, "viewerActorId");
      return readPage(query, (page) =>
        tenant.conversations.search(query.query, { ...page, viewerActorId, beforeMessageId: page.beforeId }),
      );
    },
  }),
  route({
    name: "recallMessages",
    summary: "Find the messages that best answer a question, best first, among those that an actor can see",
    method: "get",
    path: "/recall",
    sql: ["conversation_recall"],
    access: "member",
    limit: "searches",
    isCostly: true,
    query: z.strictObject({
      query: z.string().describe("A question in plain words."),
      viewerActorId: id.optional().describe("Required with a key."),
      conversationId: id.optional(),
      branchId: id.optional(),
      limit: queryIntegerFrom(1, 100).default(10).describe("At most 100. A page of large rows ends early."),
    }),
    returns: pageSchema(messageSchema),
    async handle({ tenant, caller, query }) {
      const viewerActorId = check(id, query.viewerActorId ?? caller.actorId, "viewerActorId");
      const { items } = await readWhatFits(query.limit, (maxRows) =>
        tenant.conversations.recall(query.query, { ...query, viewerActorId, maxRows }),
      );
      return { items, nextCursor: null };
    },
  }),
  route({
    name: "getMessage",
    summary: "Get a message with its relations",
    method: "get",
    path: "/messages/:message_id",
    sql: ["conversation_get_message"],
    access: "member",
    returns: linkedMessageSchema,
    handle: ({ tenant, params }) => tenant.conversations.getMessage(params.message_id),
  }),
  route({
    name: "eraseMessage",
    summary: "Erase a message and every copy of it",
    method: "delete",
    path: "/messages/:message_id",
    sql: ["conversation_erase_message"],
    returns: messageSchema,
    handle: ({ tenant, params }) => tenant.conversations.eraseMessage(params.message_id),
  }),
];
