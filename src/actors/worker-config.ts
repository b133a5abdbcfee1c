import { type Config, type ConfigInput, parseConfig } from "../agents/config.js";
import type { ModelResolver } from "../core/model.js";
import type { RelaySettings } from "../db/outbox.js";
import type { ToolContext } from "./turn/tool-context.js";

export type WorkerConfig = Config<ToolContext>;
export type WorkerConfigInput = ConfigInput<ToolContext>;

/** Throws a SetupError for anything in the file that would fail a turn later, such as a missing key. */
export function checkConfig(input: WorkerConfigInput, resolveModel: ModelResolver): WorkerConfig {
  const config = parseConfig<ToolContext>(input);
  for (const { model } of Object.values(config.agents)) if (model) resolveModel(model);
  return config;
}

export function relaySettings({ agents }: WorkerConfig): RelaySettings {
  return Object.fromEntries(
    Object.entries(agents).map(([name, { respond, forward, maxChainTurns }]) => [
      name,
      { respond, forward, maxChainTurns },
    ]),
  );
}
