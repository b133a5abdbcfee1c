import { z } from "zod";
import { SetupError } from "../core/errors.js";
import { isJsonObject } from "../core/json.js";
import { firstCause, parseSettings } from "../core/settings.js";
import { type AgentConfig, isSupplied, toolName } from "./config.js";
import { storableOptions } from "./provider-options.js";

/** A tenant may write a stored config, so these settings allow it less than they allow the file. */
export const narrowedSettings = z.object({ tools: z.array(toolName), providerOptions: storableOptions }).partial();

/** The fields of a stored config that count. It may have been stored before one of them was locked. */
export function unlockedFields(stored: unknown, locked: readonly string[]): AgentConfig {
  if (!isJsonObject(stored)) return {};
  return Object.fromEntries(Object.entries(stored).filter(([field]) => !locked.includes(field)));
}

/** `agent_create` refuses the same, but an earlier release may have stored it. */
export function checkNarrowed(stored: AgentConfig, subject: string): void {
  const { error } = narrowedSettings.safeParse(stored);
  if (!error) return;
  const issue = firstCause(error);
  if (issue.code === "unrecognized_keys") {
    const path = z.core.toDotPath([...issue.path, issue.keys[0] as string]);
    throw new SetupError(`${subject}: only the config file may set ${path}`);
  }
  const supplied = [stored.tools].flat().find((entry) => typeof entry === "string" && isSupplied(entry));
  if (supplied) throw new SetupError(`${subject}: tools: only the config file can give an agent "${supplied}"`);
  parseSettings(narrowedSettings, stored, subject);
}
