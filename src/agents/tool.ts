import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { JsonObject } from "../core/body.js";
import { estimateTokens } from "../core/clip.js";
import { messageOf, SetupError } from "../core/errors.js";
import type { InferenceMessage, ToolDescription, TurnContext } from "../core/model.js";
import { compileInput } from "./schema/compile.js";

/** A zod schema, another Standard Schema or a JSON Schema, of an object. */
export type ToolInput = StandardSchemaV1 | { readonly [keyword: string]: unknown };

type Parsed<Input> = Input extends StandardSchemaV1<unknown, infer Output> ? Output : JsonObject;

/** Where a call comes from. */
export interface CallOrigin {
  /** The model's id for it. */
  toolCallId: string;
  /** The messages to which the model answered with it. */
  messages(): Promise<readonly InferenceMessage[]>;
}

/** Declared as a method, so that a tool of any input is a `Tool`. */
type ApprovalRule<Input> = {
  rule(input: Input, context: TurnContext, origin: CallOrigin): boolean | PromiseLike<boolean>;
}["rule"];

export interface Tool<Context = never, Input extends ToolInput = ToolInput> {
  description: string;
  input: Input;
  /** Without it the tool is external: the app takes its calls with `tool_claim`. */
  execute?(input: Parsed<Input>, context: Context, origin: CallOrigin): unknown;
  /** A call waits for `tool_approve` before it runs. A function says so for each call. */
  approval?: boolean | ApprovalRule<Parsed<Input>>;
  /** With "requester", the person who asked sees a call's input and may decide it. It implies `approval`. */
  approver?: "app" | "requester";
  /** A line such as "Looking up your order", which participants see while a call runs. */
  label?: string;
  /** A call that a crash interrupted may run again. */
  idempotent?: boolean;
  /** Default: 60 seconds, or 10 minutes for an external tool. */
  timeoutMs?: number;
  /** Default: 7 days. */
  approvalTimeoutMs?: number;
  /** Set for a tool that the model's provider runs itself. */
  provider?: ToolDescription["provider"];
}

/** A tool from any source. */
export type AgentTool<Context = never> = Tool<Context> & {
  /** It is a function in the database. */
  sql?: true;
  /** Its `execute` passes the input on, so it gets the JSON that was checked with the step, digit for digit. */
  takesJson?: true;
  /** No worker runs its calls: the SQL function `start_KIND` starts each, as it is stored or approved. */
  kind?: string;
  /** A turn cannot end without it, so no hook can take it away. */
  isRequired?: true;
};

/** Gives an agent a tool that one of its settings stands for. */
export function addTool(tools: Map<string, AgentTool>, setting: string, name: string, tool: AgentTool): void {
  if (tools.has(name)) throw new SetupError(`${setting} needs the name "${name}", which another of the tools has`);
  tools.set(name, tool);
}

export const toolDefaults = {
  timeoutMs: 60_000,
  externalTimeoutMs: 600_000,
  approvalTimeoutMs: 7 * 86_400_000,
} as const;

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
