import type {
  LanguageModelV3Message,
  LanguageModelV3ToolCall,
  LanguageModelV3ToolCallPart,
  LanguageModelV3ToolResult,
  LanguageModelV3ToolResultPart,
} from "@ai-sdk/provider";

type Run = LanguageModelV3ToolCallPart | LanguageModelV3ToolResultPart;

/** A call or result of a tool that the provider ran, as JSON in the form that a prompt takes. */
export function runOf(event: LanguageModelV3ToolCall | LanguageModelV3ToolResult): string {
  const { toolCallId, toolName, providerMetadata: providerOptions } = event;
  const common = { toolCallId, toolName, providerOptions };
  const run: Run =
    event.type === "tool-call"
      ? { type: "tool-call", ...common, input: parsed(event.input), providerExecuted: true }
      : {
          type: "tool-result",
          ...common,
          output: { type: event.isError ? "error-json" : "json", value: event.result },
        };
  return JSON.stringify(run);
}

/**
 * Drops the halves of runs whose other half is missing, which providers refuse. A result can come a step later than its
 * call, so a call in the last step stays while only that step's results follow.
 */
export function withWholeRuns(messages: LanguageModelV3Message[]): LanguageModelV3Message[] {
  const runs = messages.flatMap((message) => (message.role === "assistant" ? message.content.filter(isRun) : []));
  if (runs.length === 0) return messages;
  const halves = new Set(runs.map(({ type, toolCallId }) => `${type} ${toolCallId}`));
  const open = messages.findLast(({ role }) => role !== "tool");
  return messages.map((message) => {
    if (message.role !== "assistant") return message;
    const isWhole = ({ toolCallId }: Run) =>
      halves.has(`tool-call ${toolCallId}`) && (message === open || halves.has(`tool-result ${toolCallId}`));
    return { ...message, content: message.content.filter((part) => !isRun(part) || isWhole(part)) };
  });
}

function isRun(part: { type: string; providerExecuted?: boolean }): part is Run {
  return part.type === "tool-result" || part.providerExecuted === true;
}

function parsed(input: string): unknown {
  try {
    return JSON.parse(input);
  } catch {
    return {};
  }
}
