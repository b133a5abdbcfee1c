import { z } from "zod";
import type { Bridge } from "../core/bridge.js";
import { bridgesSchema } from "../core/bridge-settings.js";
import { messageOf } from "../core/errors.js";
import { isJsonObject } from "../core/json.js";
import type { ModelChoice, ModelSetting } from "../core/model.js";
import { amount, parseSettings } from "../core/settings.js";
import { withDefaults } from "./defaults.js";
import { providerOptions } from "./provider-options.js";
import { readProviderTool } from "./provider-tool.js";
import { compileInput } from "./schema/compile.js";
import { fromSdkTool, type SdkTool } from "./sdk-tool.js";
import type { AgentTool, Tool, ToolInput } from "./tool.js";

export type { AgentTool, Tool, ToolInput } from "./tool.js";

export const builtInToolNames = ["stay_silent", "schedule_follow_up", "search_history"] as const;

export const toolName = z.string().regex(/^[\w-]{1,64}$/, "a tool's name must be 1 to 64 letters, digits, _ or -");

/** An entry such as "github.*" stands for tools that a capability supplies in each step. */
export const isSupplied = (entry: string): boolean => entry.includes(".");

const toolEntry = z
  .string()
  .regex(/^[\w-]{1,64}(\..+)?$/, "a tool's name must be 1 to 64 letters, digits, _ or -, or SERVER.TOOL");

const isModelObject = (value: unknown): boolean =>
  typeof value === "function" ||
  (typeof value === "object" && value !== null && "doStream" in value && typeof value.doStream === "function");

const noModel = 'must be "demo", "provider:model", an AI SDK model or a function, or a list of 1 to 10 of these';
const modelChoice = z.union(
  [z.string().min(1, noModel).meta({ format: "model" }), z.custom<ModelChoice>(isModelObject)],
  noModel,
);
const model: z.ZodType<ModelSetting> = z.union(
  [modelChoice, z.array(modelChoice).min(1, noModel).max(10, noModel)],
  noModel,
);

export const coreSettings = {
  model,
  instructions: z.string().default(""),
  tools: z.array(toolEntry).readonly().default([]),
  contextTokens: amount.default(100_000),
  failureNotice: z
    .string()
    .max(10_000)
    .regex(/\S/, "must not be blank: use null for no notice")
    .nullable()
    .default("Sorry, something went wrong and I could not answer."),
  respond: z.enum(["always", "mention"]).default("always"),
  turnPer: z.enum(["conversation", "author"]).default("conversation"),
  forward: z.enum(["all", "final", "held", "none"]).default("all"),
  maxChainTurns: amount.or(z.literal(0)).default(8),
  modelTimeoutMs: amount.default(300_000),
  maxAttempts: amount.optional(),
  maxOutputTokens: amount.optional(),
  temperature: z.number().min(0).max(2).optional(),
  providerOptions: providerOptions.optional(),
};

/** The settings that a capability adds: to an agent's definition, and at the top of the file. */
export interface SettingsDeclaration {
  agent?: z.ZodRawShape;
  file?: z.ZodRawShape;
  /** Adds the tools that an agent's settings stand for to those that it lists. */
  equip?(tools: Map<string, AgentTool>, definition: AgentDefinition): void;
}

export type SettingsOf<Shape extends z.ZodRawShape> = z.output<z.ZodObject<Shape>>;

/** A capability adds the types of its settings to this interface and to `FileSettings`, with `declare module`. */
export interface AgentDefinition extends SettingsOf<typeof coreSettings> {}

export interface FileSettings {
  bridges: Record<string, Bridge>;
}

/** Every field is optional, since the config given to `agent_create` may supply it. */
export type AgentConfig = Partial<AgentDefinition> & {
  /** The fields that no stored config may override. */
  locked?: readonly (keyof AgentDefinition)[];
};

export interface Config<Context = never> extends FileSettings {
  /** What every agent starts from, also one that `agents` does not name. */
  defaults?: AgentConfig;
  agents: Record<string, AgentConfig>;
  tools: Record<string, Tool<Context>>;
}

/** A configuration as its file writes it. */
export type ConfigInput<Context = never> = Partial<Omit<Config, "tools">> & {
  tools?: Record<string, Tool<Context> | SdkTool>;
};

export const toolSchema = z.strictObject({
  description: z.string(),
  input: z
    .custom<ToolInput>(
      (value) => (value instanceof Function ? "~standard" in value : isJsonObject(value)),
      "must be a zod schema or a JSON Schema",
    )
    .superRefine((input, context) => {
      try {
        compileInput(input);
      } catch (error) {
        context.addIssue(messageOf(error));
      }
    }),
  execute: z.custom<Tool["execute"]>((value) => typeof value === "function", "must be a function").optional(),
  provider: z.object({ id: z.string(), args: z.record(z.string(), z.unknown()) }).optional(),
  approval: z
    .custom<Tool["approval"]>(
      (value) => ["boolean", "function"].includes(typeof value),
      "must be true, false or a function",
    )
    .optional(),
  approver: z.enum(["app", "requester"]).optional(),
  label: z
    .string()
    .regex(/^(?=.*\S).{1,200}$/u, "must be one line of 1 to 200 characters")
    .optional(),
  idempotent: z.boolean().optional(),
  timeoutMs: amount.optional(),
  approvalTimeoutMs: z
    .int()
    .positive()
    .max(3650 * 86_400_000)
    .optional(),
});

const withImpliedApproval = toolSchema.overwrite((tool) =>
  tool.approver === "requester" && !tool.approval ? { ...tool, approval: true } : tool,
);

export interface Schemas {
  definition: z.ZodType<AgentDefinition> & { shape: z.ZodRawShape };
  file: z.ZodType<Config>;
  declarations: readonly SettingsDeclaration[];
}

/** The core's settings together with those that capabilities declare. */
export function schemasWith(declarations: readonly SettingsDeclaration[]): Schemas {
  const declared = (place: "agent" | "file"): z.ZodRawShape =>
    Object.fromEntries(declarations.flatMap((declaration) => Object.entries(declaration[place] ?? {})));
  const definition = z.strictObject(coreSettings).extend(declared("agent"));
  const entry = definition.extend({ model: model.optional(), locked: z.array(definition.keyof()).optional() });
  const file = z.strictObject({
    defaults: entry.optional(),
    agents: z.record(z.string().min(1), entry).default({}),
    tools: z
      .record(toolName, z.preprocess(readProviderTool, z.preprocess(fromSdkTool, withImpliedApproval)))
      .default({}),
    bridges: bridgesSchema.default({}),
    ...declared("file"),
  });
  // The declared shapes are known only at run time, and their types come with `declare module`.
  return { definition, file, declarations } as unknown as Schemas;
}

/** The two functions only add types. `Context` is what a tool's `execute` gets beside its input. */
export function definers<Context>() {
  return {
    defineConfig: (config: ConfigInput<Context>): ConfigInput<Context> => config,
    defineTool: <Input extends ToolInput>(tool: Tool<Context, Input>): Tool<Context, Input> => tool,
  };
}

/** In the result, each entry of `agents` already has what `defaults` gives it. */
export function parseConfig<Context = never>(config: unknown, { file }: Schemas): Config<Context> {
  const parsed = parseSettings(file, config, "Invalid config");
  return { ...parsed, agents: withDefaults(parsed, config as ConfigInput) } as Config<Context>;
}
