import { createHash } from "node:crypto";
import type { AgentConfig, Config, ConfigInput } from "../agents/config.js";
import { reviewedAgents } from "../agents/file-hooks.js";
import type { RelaySettings } from "../db/outbox.js";
import type { ToolContext } from "./turn/tools/tool-context.js";

export type WorkerConfig = Config<ToolContext>;
export type WorkerConfigInput = ConfigInput<ToolContext>;

export function relaySettings({ agents }: WorkerConfig): RelaySettings {
  return Object.fromEntries(Object.entries(agents).map(([name, agent]) => [name, relaySettingsOf(agent)]));
}

export function relaySettingsOf({ respond, forward, maxChainTurns, turnPer }: AgentConfig): RelaySettings[string] {
  return { respond, forward, maxChainTurns, turnPer };
}

/** The same for workers whose files have the same agents, tools, reviews and storage, so can run the same turns. */
export function profileOf(config: WorkerConfig, storage: string): string {
  const { agents, tools } = config;
  const known = Object.entries(agents).map(([name, agent]) => JSON.stringify([name, !agent.model, agent.tools]));
  const listed = JSON.stringify([known.sort(), Object.keys(tools).sort(), storage, reviewedAgents(config)]);
  return createHash("sha256").update(listed).digest("hex").slice(0, 16);
}
