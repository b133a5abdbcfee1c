import type { ToolCallPart } from "../core/body.js";
import { withDeadline } from "../core/deadline.js";
import { messageOf } from "../core/errors.js";
import type { ModelResponse } from "../core/model.js";
import type { Agent } from "./definition.js";
import { oversizedInput } from "./step-parts.js";
import { isJsonObject } from "./storable.js";
import { type AgentTool, parseInput, toolDefaults } from "./tool.js";

export interface PlannedCall {
  toolCallId: string;
  name: string;
  kind: "worker" | "sql" | "external";
  approval: boolean;
  idempotent: boolean;
  timeoutMs: number;
  approvalTimeoutMs: number;
  /** Set when the call must not run. It becomes the call's error result. */
  error?: string;
}

/** Decides where a call runs, or why it does not. */
export async function planCall(
  agent: Agent,
  call: ToolCallPart,
  cutOff: ModelResponse["cutOff"],
  signal: AbortSignal,
): Promise<PlannedCall> {
  const tool = agent.tools.get(call.name);
  const kind = tool?.sql ? "sql" : tool && !tool.execute ? "external" : "worker";
  const error = cutOff
    ? `The tool did not run, because your answer was cut off (${cutOff}) and the input may be incomplete.`
    : tool
      ? await inputFault(tool, call, signal)
      : `Unknown tool ${JSON.stringify(call.name)}. The tools are: ${[...agent.tools.keys()].join(", ") || "none"}.`;
  return {
    toolCallId: call.toolCallId,
    name: call.name,
    kind,
    approval: error === undefined && tool?.approval === true,
    idempotent: tool?.idempotent ?? false,
    timeoutMs: tool?.timeoutMs ?? (kind === "external" ? toolDefaults.externalTimeoutMs : toolDefaults.timeoutMs),
    approvalTimeoutMs: tool?.approvalTimeoutMs ?? toolDefaults.approvalTimeoutMs,
    ...(error !== undefined && { error }),
  };
}

async function inputFault(tool: AgentTool, { input }: ToolCallPart, signal: AbortSignal): Promise<string | undefined> {
  if (input === oversizedInput) return "The tool did not run, because its input is too large or too deeply nested.";
  if (!isJsonObject(input))
    return "The tool did not run, because its input is invalid: it is cut off, or not a JSON object.";
  // A schema's refinements are the user's code, and can hang.
  const ms = Math.min(tool.timeoutMs ?? toolDefaults.timeoutMs, toolDefaults.timeoutMs);
  const expired = () => new Error("The tool did not run, because checking its input timed out.");
  try {
    return (await withDeadline({ ms, signal, expired }, () => parseInput(tool, input))).error;
  } catch (error) {
    signal.throwIfAborted();
    return messageOf(error);
  }
}
