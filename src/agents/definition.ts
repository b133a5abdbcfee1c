import { SetupError } from "../core/errors.js";
import type { Model, ModelResolver } from "../core/model.js";
import { parseSettings } from "../core/settings.js";
import {
  type AgentConfig,
  type AgentDefinition,
  type Config,
  coreSettings,
  isSupplied,
  type Schemas,
} from "./config.js";
import { entryFor } from "./defaults.js";
import { resolveModels } from "./model-list.js";
import { checkNarrowed, unlockedFields } from "./stored-config.js";
import { type AgentTool, describeTools } from "./tool.js";

export interface Agent<Context = never> {
  name: string;
  definition: AgentDefinition;
  model: Model;
  /** The tools that the definition lists, in its order. */
  tools: ReadonlyMap<string, AgentTool<Context>>;
  /** Its other entries, such as "github.*". Only the file can give these. */
  suppliedTools: readonly string[];
  /** The stored config lists the tools, so every worker has the same list, whatever its file says. */
  hasStoredTools: boolean;
}

export interface AgentSources<Context> {
  name: string;
  config: Config<Context>;
  schemas: Schemas;
  /** The config given to `agent_create`, or null. */
  stored: unknown;
  /** Built-in tools and those defined in the database. The file's tools win. */
  extraTools: Record<string, AgentTool<Context>>;
  /** The tenant's own. */
  tenantTools?: Record<string, AgentTool<Context>>;
  resolveModel: ModelResolver;
}

const finalOnly = "Text that you write along with a tool call is not delivered. People read only your final message.";

/** This worker's file lacks an agent or a tool that another worker's may have. */
export class UnknownHereError extends SetupError {
  /** The tool, if `tool_define` could supply it. */
  readonly tool: string | undefined;

  constructor(message: string, tool?: string) {
    super(message);
    this.tool = tool;
  }
}

/** An agent cannot run. Its own `failureNotice` still holds, unless that is what is wrong. */
export class DefinitionError extends SetupError {
  readonly failureNotice: string | null | undefined;

  constructor(cause: SetupError, settings: AgentConfig) {
    super(cause.message, { cause });
    this.failureNotice =
      settings.forward === "none" ? null : coreSettings.failureNotice.safeParse(settings.failureNotice).data;
  }
}

/** Overlays what the file says with the stored config. Keep the result for as long as its sources stay the same. */
export function resolveAgent<Context>(sources: AgentSources<Context>): Agent<Context> {
  const { locked = [], ...inFile } = entryFor(sources.config, sources.name) ?? {};
  const overrides = unlockedFields(sources.stored, locked);
  const settings = { ...inFile, ...overrides };
  try {
    return buildAgent(sources, settings, overrides);
  } catch (error) {
    throw error instanceof SetupError ? new DefinitionError(error, settings) : error;
  }
}

function buildAgent<Context>(
  sources: AgentSources<Context>,
  settings: AgentConfig,
  overrides: AgentConfig,
): Agent<Context> {
  const { name, config, schemas, stored, extraTools, resolveModel } = sources;
  const subject = `Agent ${JSON.stringify(name)}`;
  if (typeof (stored ?? {}) !== "object" || Array.isArray(stored)) {
    throw new SetupError(`${subject}: the config given to agent_create must be a JSON object`);
  }
  if (Object.keys(settings).every((key) => key !== "model" && key in schemas.definition.shape)) {
    const entry = own(config.agents, name)
      ? "its entry in the config file"
      : "a config file entry of exactly that name";
    const orStored = entryFor(config, name)?.locked?.includes("model")
      ? ""
      : ", or in the config given to agent_create";
    throw new UnknownHereError(`${subject} has no model: set one in ${entry}${orStored}`);
  }
  checkNarrowed(overrides, subject);
  const definition = parseSettings(schemas.definition, settings, subject);

  if (definition.forward === "final")
    definition.instructions = `${definition.instructions}\n\n${finalOnly}`.trimStart();
  if (definition.forward === "none") definition.failureNotice = null;

  const tools = new Map<string, AgentTool<Context>>();
  for (const toolName of definition.tools) {
    if (isSupplied(toolName)) continue;
    const global = own(config.tools, toolName) ?? own(extraTools, toolName);
    const tenants = own(sources.tenantTools ?? {}, toolName);
    // The database does not know the file's names, so it cannot refuse this.
    if (global && tenants) {
      throw new SetupError(`${subject} lists "${toolName}", which names both a tenant's tool and a global one`);
    }
    const tool = global ?? tenants;
    if (!tool) {
      throw new UnknownHereError(
        `${subject} lists the unknown tool "${toolName}": add it to the config file's tools, or call tool_define`,
        toolName,
      );
    }
    tools.set(toolName, tool);
  }
  for (const { equip } of schemas.declarations) equip?.(tools, definition);
  // A schema that no provider would take is a fault of the definition, so it is met here and not in a step.
  describeTools(tools);
  const hasStoredTools = Object.hasOwn(overrides, "tools");
  const suppliedTools = definition.tools.filter(isSupplied);
  const model = resolveModels(definition.model, config, resolveModel);
  return { name, definition, model, tools, suppliedTools, hasStoredTools };
}

function own<Value>(record: Record<string, Value>, key: string): Value | undefined {
  return Object.hasOwn(record, key) ? record[key] : undefined;
}
