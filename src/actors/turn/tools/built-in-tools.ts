import { z } from "zod";
import { type builtInToolNames, definers, type Tool } from "../../../agents/config.js";
import { displayName } from "../../../agents/prompt-speakers.js";
import { type HistoryMatch, searchHistory } from "../../../db/history.js";
import { addFollowUp } from "../../../db/schedules.js";
import type { SharedConnections } from "../../../db/shared-connections.js";
import { excerpt } from "./excerpt.js";
import type { ToolContext } from "./tool-context.js";

const { defineTool } = definers<ToolContext>();
const matchesPerPage = 10;
const tenYearsInSeconds = 3650 * 86_400;

/** The tools that any agent can list without defining them. */
export function builtInTools(toolDb: SharedConnections): Record<(typeof builtInToolNames)[number], Tool<ToolContext>> {
  return {
    stay_silent: defineTool({
      description: "End your turn without saying anything. Call it, with no text, when no answer is needed from you.",
      input: z.object({}),
      idempotent: true,
      execute(_, context) {
        context.endTurn();
        return "You stayed silent.";
      },
    }),

    schedule_follow_up: defineTool({
      description:
        "Set a timer that wakes you once in this conversation, to give a reminder or to check on something. " +
        "Give either inSeconds or at. To repeat it, set another when it fires.",
      input: z
        .object({
          prompt: z.string().max(4000).describe("What you are told when it fires. Make it complete in itself."),
          inSeconds: z.number().min(0).max(tenYearsInSeconds).optional().describe("How long from now."),
          at: z.iso.datetime({ offset: true }).optional().describe("A time such as 2030-01-31T09:00:00+01:00."),
        })
        .refine(({ inSeconds, at }) => (inSeconds === undefined) !== (at === undefined), "give either inSeconds or at"),
      idempotent: true,
      execute: async (followUp, { idempotencyKey, tenantId, signal }) => ({
        runAt: await addFollowUp(toolDb(tenantId, signal), idempotencyKey, followUp),
      }),
    }),

    search_history: defineTool({
      description:
        "Search all that was said in this conversation, including what you no longer see. " +
        "Gives the newest matches first.",
      input: z.object({
        query: z.string().describe('A few words, all of which must occur. Also: this or that, "a phrase", -without.'),
        before: z.guid().optional().describe("For older matches, the `before` of the last result."),
      }),
      idempotent: true,
      async execute({ query, before }, context) {
        const db = toolDb(context.tenantId, context.signal);
        const found = await searchHistory(db, { ...context, words: query, before, maxRows: matchesPerPage + 1 });
        const page = found.slice(0, matchesPerPage);
        context.quote(page.map(({ id }) => id));
        return {
          matches: page.map((match) => ({
            from: speaker(match, context.actorId),
            at: match.createdAt,
            text: excerpt(match.text, query),
          })),
          before: found.length > page.length ? page.at(-1)?.id : undefined,
        };
      },
    }),
  };
}

/** Labelled as in prompts, and always with the id, since no earlier message here has claimed the name. */
function speaker({ authorId, authorName, byAgent }: HistoryMatch, agentId: string): string {
  if (authorId === null) return "[system]";
  if (authorId === agentId) return "[you]";
  return `${displayName(authorName ?? "") || "user"}${byAgent ? " [agent]" : ""} #${authorId.slice(-8)}`;
}
