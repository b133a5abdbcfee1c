import type { Json, Part, ToolCallPart } from "../core/body.js";
import { withDeadline } from "../core/deadline.js";
import { messageOf } from "../core/errors.js";
import { isJsonObject } from "../core/json.js";
import type { InferenceMessage, ModelResponse, TurnContext } from "../core/model.js";
import { shownAs } from "./checked-input.js";
import { fingerprint } from "./schema/exact-values.js";
import { parseInput } from "./schema/parse-input.js";
import { oversizedInput } from "./step-parts.js";
import { storableBytes, storedBytes } from "./storable.js";
import { type AgentTool, toolDefaults } from "./tool.js";

export interface PlannedCall extends Pick<AgentTool, "approver" | "label"> {
  toolCallId: string;
  name: string;
  /** `worker`, `sql`, `external` or the tool's own `kind`. */
  kind: string;
  approval: boolean;
  idempotent: boolean;
  timeoutMs: number;
  approvalTimeoutMs: number;
  /** Set when the call must not run. It becomes the call's error result. */
  error?: string;
}

/** The step in which the calls were made. */
export interface CallSetting {
  tools: ReadonlyMap<string, AgentTool>;
  context: TurnContext;
  prompt: { messages: readonly InferenceMessage[] };
  signal: AbortSignal;
}

type Verdict = { approval: boolean; checkedInput?: Json; error?: undefined } | { error: string };

const tooLarge = { error: "The tool did not run, because its input is too large or too deeply nested." };

/** Decides where each call among `parts` runs, or why it does not, and gives it its `checkedInput` if it needs one. */
export function planCalls(parts: Part[], cutOff: ModelResponse["cutOff"], step: CallSetting): Promise<PlannedCall[]> {
  let bytesLeft: number | undefined;
  function keep(call: ToolCallPart, verdict: Verdict): Verdict {
    if (verdict.error !== undefined || verdict.checkedInput === undefined) return verdict;
    bytesLeft ??= storableBytes - storedBytes(parts as Json, Number.POSITIVE_INFINITY);
    const bytes = storedBytes(verdict.checkedInput);
    if (bytes > bytesLeft) return tooLarge;
    bytesLeft -= bytes;
    call.checkedInput = verdict.checkedInput;
    return verdict;
  }

  async function plan(call: ToolCallPart): Promise<PlannedCall> {
    const tool = step.tools.get(call.name);
    const kind = tool?.kind ?? (tool?.sql ? "sql" : tool && !tool.execute ? "external" : "worker");
    const verdict: Verdict = cutOff
      ? { error: `The tool did not run, because your answer was cut off (${cutOff}) and the input may be incomplete.` }
      : tool
        ? keep(call, await judge(tool, call, step))
        : unknownTool(call, step);
    return {
      toolCallId: call.toolCallId,
      name: call.name,
      kind,
      approval: verdict.error === undefined && verdict.approval,
      idempotent: tool?.idempotent ?? false,
      timeoutMs: tool?.timeoutMs ?? (kind === "external" ? toolDefaults.externalTimeoutMs : toolDefaults.timeoutMs),
      approvalTimeoutMs: tool?.approvalTimeoutMs ?? toolDefaults.approvalTimeoutMs,
      ...(tool?.approver && { approver: tool.approver }),
      ...(tool?.label && { label: tool.label }),
      ...(verdict.error !== undefined && { error: verdict.error }),
    };
  }

  return Promise.all(parts.filter((part) => part.type === "tool_call").map(plan));
}

function unknownTool({ name }: ToolCallPart, { tools }: CallSetting): Verdict {
  return { error: `Unknown tool ${JSON.stringify(name)}. The tools are: ${[...tools.keys()].join(", ") || "none"}.` };
}

async function judge(tool: AgentTool, { toolCallId, input }: ToolCallPart, step: CallSetting): Promise<Verdict> {
  const { context, prompt, signal } = step;
  if (input === oversizedInput) return tooLarge;
  if (!isJsonObject(input))
    return { error: "The tool did not run, because its input is invalid: it is cut off, or not a JSON object." };
  // A schema's refinements and a rule for approvals are the user's code, and can hang.
  const ms = Math.min(tool.timeoutMs ?? toolDefaults.timeoutMs, toolDefaults.timeoutMs);
  const expired = () => new Error("checking its input timed out.");
  try {
    return await withDeadline<Verdict>({ ms, signal, expired }, async (checkSignal) => {
      const parsed = await parseInput(tool, input, { tenantId: context.tenantId, signal: checkSignal });
      if (parsed.error !== undefined) return parsed;
      // Nobody but `execute` will see this value, and that parses the input itself.
      if (tool.execute && !tool.approval) return { approval: false };
      const shown = shownAs(parsed.value);
      const origin = { toolCallId, messages: async () => prompt.messages };
      const rule = tool.approval;
      const approval = Boolean(typeof rule === "function" ? await rule(parsed.value, context, origin) : rule);
      return fingerprint(shown) === fingerprint(input) ? { approval } : { approval, checkedInput: shown };
    });
  } catch (error) {
    signal.throwIfAborted();
    return { error: `The tool did not run, because ${messageOf(error)}` };
  }
}
