import { estimateTokens } from "../core/clip.js";
import { messageOf, SetupError } from "../core/errors.js";
import type { ModelFunction, ModelResolver, ToolDescription, Usage } from "../core/model.js";
import { parseSettings } from "../core/settings.js";
import { type AgentConfig, type AgentDefinition, type Config, definitionSchema } from "./config.js";
import { type AgentTool, compileInput } from "./tool.js";

export interface Agent<Context = never> {
  name: string;
  definition: AgentDefinition;
  model: ModelFunction;
  /** The tools that the definition lists, in its order. */
  tools: Map<string, AgentTool<Context>>;
  toolDescriptions: readonly ToolDescription[];
  /** What the instructions and tools take of every prompt, by estimate. */
  fixedTokens: number;
  /** Hears of every answer, also one that is then thrown away. */
  onUsage?(usage: Usage): void;
}

export interface AgentSources<Context> {
  name: string;
  config: Config<Context>;
  /** The config given to `agent_create`, or null. */
  stored: unknown;
  /** Built-in tools and those defined in the database. The file's tools win. */
  extraTools: Record<string, AgentTool<Context>>;
  resolveModel: ModelResolver;
}

const finalOnly = "Text that you write along with a tool call is not delivered. People read only your final message.";

/** An agent cannot run. Its own `failureNotice` still holds, unless that is what is wrong. */
export class DefinitionError extends SetupError {
  readonly failureNotice: string | null | undefined;

  constructor(cause: SetupError, settings: AgentConfig) {
    super(cause.message);
    this.failureNotice = definitionSchema.shape.failureNotice.safeParse(settings.failureNotice).data;
  }
}

/** Overlays the file's entry with the stored config. Keep the result for as long as its sources stay the same. */
export function resolveAgent<Context>(sources: AgentSources<Context>): Agent<Context> {
  const settings = { ...own(sources.config.agents, sources.name), ...(sources.stored as object | null) };
  try {
    return buildAgent(sources, settings);
  } catch (error) {
    throw error instanceof SetupError ? new DefinitionError(error, settings) : error;
  }
}

function buildAgent<Context>(sources: AgentSources<Context>, settings: AgentConfig): Agent<Context> {
  const { name, config, stored, extraTools, resolveModel } = sources;
  const subject = `Agent ${JSON.stringify(name)}`;
  if (typeof (stored ?? {}) !== "object" || Array.isArray(stored)) {
    throw new SetupError(`${subject}: the config given to agent_create must be a JSON object`);
  }
  if (Object.keys(settings).every((key) => key !== "model" && key in definitionSchema.shape) && !settings.model) {
    const entry = own(config.agents, name)
      ? "its entry in the config file"
      : "a config file entry of exactly that name";
    throw new SetupError(`${subject} has no model: set one in ${entry}, or in the config given to agent_create`);
  }
  const definition = parseSettings(definitionSchema, settings, subject);

  if (definition.forward === "final")
    definition.instructions = `${definition.instructions}\n\n${finalOnly}`.trimStart();

  const tools = new Map<string, AgentTool<Context>>();
  for (const toolName of definition.tools) {
    const tool = own(config.tools, toolName) ?? own(extraTools, toolName);
    if (!tool) {
      throw new SetupError(
        `${subject} lists the unknown tool "${toolName}": add it to the config file's tools, or call tool_define`,
      );
    }
    tools.set(toolName, tool);
  }
  const toolDescriptions = [...tools].map(([toolName, tool]) => describeTool(toolName, tool));
  const fixedTokens = estimateTokens(definition.instructions + JSON.stringify(toolDescriptions));
  return { name, definition, model: resolveModel(definition.model), tools, toolDescriptions, fixedTokens };
}

/** The tokens that history may take, once the instructions, the tools and the answer have their share. */
export function roomForHistory({ definition, fixedTokens }: Agent): number {
  return Math.floor(definition.contextTokens * 0.85) - fixedTokens;
}

function describeTool(name: string, tool: AgentTool): ToolDescription {
  try {
    return { name, description: tool.description, inputSchema: compileInput(tool.input).jsonSchema };
  } catch (error) {
    throw new SetupError(`The input of tool "${name}" is invalid: ${messageOf(error)}`);
  }
}

function own<Value>(record: Record<string, Value>, key: string): Value | undefined {
  return Object.hasOwn(record, key) ? record[key] : undefined;
}
