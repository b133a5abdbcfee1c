import { type Config, type ConfigInput, parseConfig } from "../agents/config.js";
import { messageOf, SetupError } from "../core/errors.js";
import type { ModelResolver } from "../core/model.js";
import type { RelaySettings } from "../db/outbox.js";
import type { ToolContext } from "./turn/tool-context.js";

export type WorkerConfig = Config<ToolContext>;
export type WorkerConfigInput = ConfigInput<ToolContext>;

/** Throws a SetupError for anything in the file that would fail a turn later, such as a missing key. */
export function checkConfig(input: WorkerConfigInput, resolveModel: ModelResolver): WorkerConfig {
  const config = parseConfig<ToolContext>(input);
  for (const [name, { model }] of Object.entries(config.agents)) {
    try {
      if (model) resolveModel(model);
    } catch (error) {
      throw new SetupError(`Invalid config: agents.${name}.model: ${messageOf(error)}`);
    }
  }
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
