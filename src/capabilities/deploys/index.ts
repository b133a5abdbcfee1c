import type { Capability } from "../../actors/turn/capability.js";
import { relaySettingsOf } from "../../actors/worker-config.js";
import { entryFor } from "../../agents/defaults.js";
import { call } from "../../db/call.js";
import { agentsInFiles } from "./fleet.js";

declare module "../../core/monologue.js" {
  interface Trace {
    /** No worker knew the agent when this input was stored, so its gate is a guess from the default settings. */
    gateGuessed?: true;
  }
}

/** Looks after the turns that arise while workers differ in which agents and tools their config files have. */
export default {
  start({ db, config, workerGone }) {
    const isInSomeFile = agentsInFiles(db, workerGone);
    return {
      async loadHistory({ entries, agent, turn: { definitionVersion } }) {
        // The stored config is enough to run the agent, but not with the instructions and caps of that other file.
        if (!Object.hasOwn(config.agents, agent.name) && (await isInSomeFile(agent.name))) {
          return [{ kind: "decline", defers: true, notice: agent.definition.failureNotice, definitionVersion }];
        }
        if (entries.some(({ trace }) => trace.gateGuessed)) {
          const locked = entryFor(config, agent.name)?.locked;
          return [{ kind: "regate", settings: relaySettingsOf({ ...agent.definition, locked }) }];
        }
      },
      tasks: {
        declined: { round: async () => ((await call(db, "yoke_private.declined_turns_review")) ? "more" : "idle") },
      },
    };
  },
} satisfies Capability;
