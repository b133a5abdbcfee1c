import { z } from "zod";
import type { LiveEvent } from "../../core/live.js";
import type { LinkedMessage } from "../../core/records.js";
import { errorBody } from "../errors.js";
import { check, id, queryInteger } from "../input.js";
import { eventStream, frame } from "../live/event-stream.js";
import { type Follower, follow, type Position } from "../live/follow.js";
import { route } from "../route.js";

/** Viewers who shared a read also share its bytes. */
const messageFrames = new WeakMap<LinkedMessage, Buffer>();

function eventFrame({ event, data }: LiveEvent): Buffer {
  if (event === "lost") return frame(data, event, data.afterSeq);
  if (event !== "message") return frame(data, event);
  const bytes = messageFrames.get(data) ?? frame(data, event, data.seq);
  messageFrames.set(data, bytes);
  return bytes;
}

async function* eventFrames(call: Follower, position: Position, signal: AbortSignal): AsyncGenerator<Buffer[], void> {
  try {
    for await (const { events } of follow(call, position, signal)) yield events.map(eventFrame);
  } catch (error) {
    const body = errorBody(error, call.services.log);
    // `end` says that connecting again is pointless, which is not so when the fault is the server's.
    if (!body.error.code.startsWith("YK5")) yield [frame(body, "end")];
  }
}

export const eventRoutes = [
  route({
    name: "streamEvents",
    summary: "Follow a timeline as server-sent events: message, draft, draft-end, turns, erased and end",
    method: "get",
    path: "/conversations/:conversation_id/events",
    access: "member",
    tokenInQuery: true,
    query: z.strictObject({
      branchId: id.optional(),
      afterSeq: queryInteger.default(0).describe("Where to start. A Last-Event-ID header overrides it."),
    }),
    produces: "text/event-stream",
    async handle(call) {
      const { tenant, params, query, context } = call;
      const afterSeq = check(queryInteger, context.req.header("Last-Event-ID") || query.afterSeq, "Last-Event-ID");
      const position = { conversationId: params.conversation_id, branchId: query.branchId ?? null, afterSeq };
      // An empty read, so that a viewer or a branch that is not allowed gets a status and no stream.
      await tenant.conversations.transcript(position.conversationId, { branchId: position.branchId, beforeSeq: 1 });
      return eventStream(call, (signal) => eventFrames(call, position, signal));
    },
  }),
];
