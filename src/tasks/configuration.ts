import type { Capability } from "../actors/turn/capability.js";
import type { WorkerConfig, WorkerConfigInput } from "../actors/worker-config.js";
import { parseConfig, schemasWith } from "../agents/config.js";
import { entriesByPath } from "../agents/defaults.js";
import { choicesOf } from "../agents/model-list.js";
import * as folders from "../capabilities/all.js";
import { messageOf, SetupError } from "../core/errors.js";
import type { ModelResolver } from "../core/model.js";

export type { WorkerConfigInput };

/** The one place where the capabilities meet the core. */
export const capabilities: readonly Capability[] = Object.values(folders);

export const schemas = schemasWith(capabilities.flatMap(({ settings }) => settings ?? []));

export function readConfig(input: unknown): WorkerConfig {
  return parseConfig(input, schemas);
}

/** Throws a SetupError for anything in the file that would fail a turn later, such as a missing key. */
export async function checkConfig(input: WorkerConfigInput, resolveModel: ModelResolver): Promise<WorkerConfig> {
  const config = readConfig(input);
  for (const [path, { model }] of entriesByPath(config)) {
    try {
      for (const choice of choicesOf(model)) resolveModel(choice);
    } catch (error) {
      throw new SetupError(`Invalid config: ${path}.model: ${messageOf(error)}`);
    }
  }
  for (const capability of capabilities) await capability.checkConfig?.(config, resolveModel);
  return config;
}
