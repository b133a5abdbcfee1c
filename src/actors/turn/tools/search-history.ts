import { z } from "zod";
import { definers, type Tool } from "../../../agents/config.js";
import { displayName } from "../../../agents/prompt-speakers.js";
import { type HistoryMessage, searchHistory } from "../../../db/history.js";
import type { SharedConnections } from "../../../db/shared-connections.js";
import { excerpt } from "./excerpt.js";
import type { ToolContext } from "./tool-context.js";

const matchesPerPage = 10;
const matchLength = 800;
const neighbourLength = 300;

export function searchHistoryTool(toolDb: SharedConnections): Tool<ToolContext> {
  return definers<ToolContext>().defineTool({
    description:
      "Search all that was said in this conversation, including what you no longer see. " +
      "Gives the best matches first, each with the messages around it.",
    input: z.object({
      query: z
        .string()
        .describe('A question or a few words, with the speaker or date if known. Also: "a needed phrase", -without.'),
      before: z.guid().optional().describe("For older matches, the `before` of the last result."),
    }),
    idempotent: true,
    async execute({ query, before }, context) {
      const { tenantId, actorId, conversationId, branchId, requester, signal } = context;
      const found = await searchHistory(toolDb(tenantId, signal), {
        ...{ tenantId, viewerId: actorId, conversationId, branchId, requesterId: requester?.id },
        ...{ question: query, before, maxRows: matchesPerPage + 1 },
      });
      const page = found.slice(0, matchesPerPage);
      const shown = page.flatMap((match) => [match, match.previous, match.next]);
      context.quote([...new Set(shown.flatMap((message) => message?.id ?? []))]);

      const show = (message: HistoryMessage, length: number) => ({
        from: speaker(message, actorId),
        at: message.createdAt,
        text: excerpt(message.text, query, length),
      });
      return {
        matches: page.map((match) => ({
          ...show(match, matchLength),
          around: {
            previous: match.previous && show(match.previous, neighbourLength),
            next: match.next && show(match.next, neighbourLength),
          },
        })),
        before: found.length > page.length ? page.map(({ id }) => id).sort()[0] : undefined,
      };
    },
  });
}

/** Labelled as in prompts, and always with the id, since no earlier message here has claimed the name. */
function speaker({ authorId, authorName, byAgent }: HistoryMessage, agentId: string): string {
  if (authorId === null) return "[system]";
  if (authorId === agentId) return "[you]";
  return `${displayName(authorName ?? "") || "user"}${byAgent ? " [agent]" : ""} #${authorId.slice(-8)}`;
}
