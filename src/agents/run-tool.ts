import type { Json } from "../core/body.js";
import { withDeadline } from "../core/deadline.js";
import { asChecked } from "./checked-input.js";
import { type ParsedInput, parseInput } from "./schema/parse-input.js";
import { toStorable } from "./storable.js";
import { type AgentTool, type CallOrigin, toolDefaults } from "./tool.js";

export interface ToolRun<Context> {
  tool: AgentTool<Context>;
  tenantId: string;
  /** As the model wrote it. */
  input: Json;
  /** What the schema made of it when the call was made, if the tool may run with nothing else. */
  checkedInput?: Json;
  origin: CallOrigin;
  /** Builds the tool's context around a signal that also aborts at the deadline. */
  context(signal: AbortSignal): Context;
  signal: AbortSignal;
  /** Gets what the tool threw, or its timeout. The result keeps only the message. */
  onError?(error: unknown): void;
}

export interface ToolOutcome {
  output: Json;
  isError: boolean;
}

/** Runs a tool in this process. A failure is a result for the model to read; only an abort throws. */
export async function runTool<Context>(run: ToolRun<Context>): Promise<ToolOutcome> {
  const { tool, origin, context, signal, onError } = run;
  const ms = tool.timeoutMs ?? toolDefaults.timeoutMs;
  const expired = () => new Error(`The tool timed out after ${ms} ms. Its outcome is unknown.`);
  try {
    return await withDeadline({ ms, signal, expired }, async (toolSignal) => {
      if (!tool.execute) throw new Error("The tool has no execute function in this worker.");
      const parsed = await inputFor(run, toolSignal);
      if (parsed.error !== undefined) return { output: parsed.error, isError: true };
      toolSignal.throwIfAborted();
      return { output: toStorable(await tool.execute(parsed.value, context(toolSignal), origin)), isError: false };
    });
  } catch (error) {
    signal.throwIfAborted();
    onError?.(error);
    const reason = error instanceof Error ? error.message || error.name : error;
    return { output: toStorable(reason ?? "The tool failed."), isError: true };
  }
}

async function inputFor<Context>(run: ToolRun<Context>, signal: AbortSignal): Promise<ParsedInput> {
  const { tool, tenantId, input, checkedInput } = run;
  if (tool.takesJson) return { value: checkedInput ?? input };
  const parsed = await parseInput(tool, input, { tenantId, signal });
  if (parsed.error !== undefined || checkedInput === undefined) return parsed;
  return asChecked(parsed.value, input, checkedInput);
}
