import { z } from "zod";
import { type builtInToolNames, definers, type Tool } from "../../../agents/config.js";
import { addFollowUp } from "../../../db/schedules.js";
import type { SharedConnections } from "../../../db/shared-connections.js";
import { searchHistoryTool } from "./search-history.js";
import type { ToolContext } from "./tool-context.js";

const { defineTool } = definers<ToolContext>();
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

    search_history: searchHistoryTool(toolDb),
  };
}
