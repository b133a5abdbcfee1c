import type { Capability } from "../../actors/turn/capability.js";
import { relaySettingsOf } from "../../actors/worker-config.js";
import { call } from "../../db/call.js";

declare module "../../core/monologue.js" {
  interface Trace {
    /** No worker knew the agent when this input was copied, so its gate is a guess from the default settings. */
    gateGuessed?: true;
  }
}

/** Looks after the turns that arise while workers differ in which agents and tools their config files have. */
export default {
  start: ({ db }) => ({
    loadHistory({ entries, agent }) {
      if (!entries.some(({ trace }) => trace.gateGuessed)) return;
      return [{ kind: "regate", settings: relaySettingsOf(agent.definition) }];
    },
    tasks: {
      declined: { round: async () => ((await call(db, "yoke_private.declined_turns_review")) ? "more" : "idle") },
    },
  }),
} satisfies Capability;
