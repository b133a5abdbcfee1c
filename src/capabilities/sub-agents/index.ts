import { z } from "zod";
import { triesStage } from "../../actors/tries-stage.js";
import type { Capability } from "../../actors/turn/capability.js";
import type { SettingsOf } from "../../agents/config.js";
import { addTool } from "../../agents/tool.js";
import { call } from "../../db/call.js";

const agent = {
  agents: z
    .array(z.string().regex(/^[\w-]{1,60}$/, "a sub-agent's name must be 1 to 60 letters, digits, _ or -"))
    .max(100)
    .readonly()
    .optional(),
};

declare module "../../agents/config.js" {
  interface AgentDefinition extends SettingsOf<typeof agent> {}
}

const input = z.object({
  task: z.string().trim().min(1).describe("What to do, and all that it needs to know for that."),
});

/** Offers each agent in `agents` as a tool. All that a call then does is in sql/delegations. */
export default {
  settings: {
    agent,
    equip(tools, { agents }) {
      for (const name of new Set(agents)) {
        const description =
          `Give a task to the agent "${name}", and get its answer. It sees nothing of this conversation and ` +
          "remembers no earlier task. Nobody else reads its answer, so pass on what matters.";
        addTool(tools, "agents", `ask_${name}`, { kind: "agent", description, input });
      }
    },
  },
  start: ({ db }) => ({ tasks: { delegations: triesStage(() => call(db, "yoke_private.delegations_retry")) } }),
} satisfies Capability;
