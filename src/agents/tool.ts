import { Validator } from "@cfworker/json-schema";
import { z } from "zod";
import type { Json, JsonObject } from "../core/body.js";
import { clip, estimateTokens } from "../core/clip.js";
import { messageOf, SetupError } from "../core/errors.js";
import type { ToolDescription } from "../core/model.js";
import { isJsonObject } from "./storable.js";

/** A zod schema or a JSON Schema, of an object. */
export type ToolInput = z.ZodType | { readonly [keyword: string]: unknown };

export interface Tool<Context = never, Input extends ToolInput = ToolInput> {
  description: string;
  input: Input;
  /** Without it the tool is external: the app takes its calls with `tool_claim`. */
  execute?(input: Input extends z.ZodType ? z.output<Input> : JsonObject, context: Context): unknown;
  /** A call waits for `tool_approve` before it runs. */
  approval?: boolean;
  /** A call that a crash interrupted may run again. */
  idempotent?: boolean;
  /** Default: 60 seconds, or 10 minutes for an external tool. */
  timeoutMs?: number;
  /** Default: 7 days. */
  approvalTimeoutMs?: number;
  /** Set for a tool that the model's provider runs itself. */
  provider?: ToolDescription["provider"];
}

/** A tool from any source. `sql` marks a function in the database. */
export type AgentTool<Context = never> = Tool<Context> & { sql?: true };

export const toolDefaults = {
  timeoutMs: 60_000,
  externalTimeoutMs: 600_000,
  approvalTimeoutMs: 7 * 86_400_000,
} as const;

type ParsedInput = { value: unknown; error?: undefined } | { error: string };

interface CompiledInput {
  jsonSchema: JsonObject;
  parse(input: Json): Promise<ParsedInput>;
}

const compiledInputs = new WeakMap<ToolInput, CompiledInput>();

/** Throws when providers would refuse the schema. */
export function compileInput(schema: ToolInput): CompiledInput {
  let compiled = compiledInputs.get(schema);
  if (!compiled) {
    compiled = schema instanceof z.ZodType ? compileZod(schema) : compileJsonSchema(schema);
    compiledInputs.set(schema, compiled);
  }
  return compiled;
}

interface DescribedTools {
  descriptions: readonly ToolDescription[];
  /** What they take of a prompt, by estimate. */
  tokens: number;
}

const describedTools = new WeakMap<object, DescribedTools>();

/** Tools as a model is told of them. Worked out once for each map. */
export function describeTools(tools: ReadonlyMap<string, AgentTool>): DescribedTools {
  let described = describedTools.get(tools);
  if (!described) {
    const descriptions = [...tools].map(([name, tool]) => describeTool(name, tool));
    described = { descriptions, tokens: estimateTokens(JSON.stringify(descriptions)) };
    describedTools.set(tools, described);
  }
  return described;
}

function describeTool(name: string, tool: AgentTool): ToolDescription {
  try {
    const { description, provider } = tool;
    return { name, description, inputSchema: compileInput(tool.input).jsonSchema, ...(provider && { provider }) };
  } catch (error) {
    throw new SetupError(`The input of tool "${name}" is invalid: ${messageOf(error)}`);
  }
}

/** The value to call a tool with, or the words that tell the model why not. */
export async function parseInput(tool: Tool, input: Json): Promise<ParsedInput> {
  try {
    return await compileInput(tool.input).parse(input);
  } catch (error) {
    return invalid([messageOf(error)]);
  }
}

function compileZod(schema: z.ZodType): CompiledInput {
  return {
    jsonSchema: objectSchema(z.toJSONSchema(schema, { io: "input", unrepresentable: "any", target: "draft-7" })),
    async parse(input) {
      const result = await schema.safeParseAsync(input);
      if (result.success) return { value: result.data };
      return invalid(
        result.error.issues.map((issue) => `${z.core.toDotPath(["input", ...issue.path])}: ${issue.message}`),
      );
    },
  };
}

function compileJsonSchema(schema: object): CompiledInput {
  if ("safeParse" in schema || "~standard" in schema) throw new Error("must be a zod 4 schema or a JSON Schema");
  if (Object.values(schema).some((value) => value instanceof z.ZodType))
    throw new Error("must be wrapped in z.object()");
  const jsonSchema = objectSchema(schema);
  const validator = new Validator(structuredClone(jsonSchema), "2020-12");
  return {
    jsonSchema,
    async parse(input) {
      const { valid, errors } = validator.validate(input);
      if (valid) return { value: structuredClone(input) };
      return invalid(
        errors.map(({ instanceLocation, error }) => `${instanceLocation.replace("#", "input")}: ${error}`),
      );
    },
  };
}

function objectSchema(schema: object): JsonObject {
  const { $schema: _, ...keywords }: JsonObject = JSON.parse(JSON.stringify(schema));
  const { type = "object", properties = {}, required = [] } = keywords;
  if (type !== "object") throw new Error("must describe an object, since models pass named arguments");
  if (!isJsonObject(properties)) throw new Error("must have an object as its properties");
  if (!Array.isArray(required)) throw new Error("must have a list of names as its required");
  return { ...keywords, type, properties };
}

function invalid(reasons: string[]): ParsedInput {
  return { error: clip(`The tool did not run, because its input is invalid. ${reasons.join("; ")}`, 500) };
}
