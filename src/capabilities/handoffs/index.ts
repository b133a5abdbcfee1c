import { z } from "zod";
import { triesStage } from "../../actors/tries-stage.js";
import type { Capability } from "../../actors/turn/capability.js";
import type { SettingsOf } from "../../agents/config.js";
import { addTool } from "../../agents/tool.js";
import { call } from "../../db/call.js";

const agent = {
  handoffs: z
    .array(z.string().regex(/^[\w-]{1,52}$/, "an agent's name here must be 1 to 52 letters, digits, _ or -"))
    .max(100)
    .readonly()
    .optional(),
};

declare module "../../agents/config.js" {
  interface AgentDefinition extends SettingsOf<typeof agent> {}
}

const input = z.object({
  note: z.string().max(10_000).nullish().describe("What it should know that the conversation does not show."),
});

/** Offers each agent in `handoffs` as a tool. All that a call then does is in sql/handoffs. */
export default {
  settings: {
    agent,
    equip(tools, { handoffs }) {
      for (const name of new Set(handoffs)) {
        const description =
          `Hand this conversation over to the agent "${name}", and leave it. That agent reads the conversation, but ` +
          "not your tool calls, and answers what you were asked. Call this last, since it ends your turn.";
        addTool(tools, "handoffs", `transfer_to_${name}`, { kind: "handoff", description, input });
      }
    },
  },
  start: ({ db }) => ({ tasks: { handoffs: triesStage(() => call(db, "yoke_private.transfers_run")) } }),
} satisfies Capability;
