import { createHash } from "node:crypto";
import type { AgentConfig, Config, ConfigInput } from "../agents/config.js";
import { reviewedAgents } from "../agents/file-hooks.js";
import type { RelaySettings } from "../db/outbox.js";
import type { ToolContext } from "./turn/tools/tool-context.js";

export type WorkerConfig = Config<ToolContext>;
export type WorkerConfigInput = ConfigInput<ToolContext>;

export function relaySettings(config: WorkerConfig): RelaySettings {
  return Object.fromEntries(entriesOf(config).map(([name, agent]) => [name, relaySettingsOf(agent)]));
}

export function relaySettingsOf(agent: AgentConfig): RelaySettings[string] {
  const { respond, forward, maxChainTurns, turnPer, locked, model } = agent;
  return { respond, forward, maxChainTurns, turnPer, locked, hasModel: model !== undefined };
}

/** `defaults` goes under the empty name, which no agent can have. */
const entriesOf = ({ agents, defaults }: WorkerConfig) =>
  Object.entries({ ...agents, ...(defaults && { "": defaults }) });

/** The same for workers whose files have the same agents, tools, reviews and storage, so can run the same turns. */
export function profileOf(config: WorkerConfig, storage: string): string {
  const known = entriesOf(config).map(([name, { model, tools, locked }]) =>
    JSON.stringify([name, !model, tools, locked]),
  );
  const listed = JSON.stringify([known.sort(), Object.keys(config.tools).sort(), storage, reviewedAgents(config)]);
  return createHash("sha256").update(listed).digest("hex").slice(0, 16);
}
