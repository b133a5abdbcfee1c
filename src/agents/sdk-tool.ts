import type { Part } from "../core/body.js";
import type { InferenceMessage } from "../core/model.js";
import { jsonText } from "../core/speech.js";
import type { ToolFile } from "../core/tool-files.js";
import type { CallOrigin, Tool } from "./tool.js";

/** What the AI SDK's `tool()` returns, as far as Yoke reads it. Yoke's own fields may stand beside the SDK's. */
export interface SdkTool extends Pick<Tool, "approver" | "label" | "idempotent" | "timeoutMs" | "approvalTimeoutMs"> {
  description?: string;
  inputSchema: unknown;
  execute?(input: never, options: never): unknown;
  needsApproval?: boolean | ((input: never, options: never) => boolean | PromiseLike<boolean>);
  toModelOutput?(result: never): unknown;
}

interface RunContext {
  signal: AbortSignal;
  attach(file: ToolFile): Promise<void>;
}

type ModelOutput =
  | { type: "content"; value: { type: string; text?: string; data?: string; mediaType?: string; filename?: string }[] }
  | { type: "text" | "json" | "error-text" | "error-json"; value: never }
  | { type: "execution-denied"; reason?: string };

/** These tune the SDK's own loop and its user interface, neither of which runs here. */
const unused = /^(type|title|_?meta(data)?|providerOptions|strict|inputExamples|outputSchema|onInput\w+)$/;

/** Gives an AI SDK tool the form of Yoke's own. Anything else is left as it is, for the config's check to judge. */
export function fromSdkTool(given: unknown): unknown {
  if (typeof given !== "object" || given === null || !("inputSchema" in given) || "input" in given) return given;
  const sdkTool = given as SdkTool;
  const { description = "", inputSchema, execute, needsApproval, toModelOutput: _, ...rest } = sdkTool;
  const isLazy = typeof inputSchema === "function" && !("~standard" in inputSchema);
  const approval: Tool["approval"] =
    typeof needsApproval === "function"
      ? async (input, context, origin) => needsApproval(input as never, (await optionsFor(context, origin)) as never)
      : needsApproval;
  const run: Tool<RunContext>["execute"] = async (input, context, origin) => {
    const options = { ...(await optionsFor(context, origin)), abortSignal: context.signal };
    const output = await lastOf(await sdkTool.execute?.(input as never, options as never));
    if (!sdkTool.toModelOutput) return output;
    const modelOutput = await sdkTool.toModelOutput({ toolCallId: origin.toolCallId, input, output } as never);
    return resultOf(modelOutput as ModelOutput, context);
  };
  return {
    description,
    input: isLazy ? inputSchema() : inputSchema,
    execute: typeof execute === "function" ? run : execute,
    approval,
    ...Object.fromEntries(Object.entries(rest).filter(([key]) => !unused.test(key))),
  };
}

async function optionsFor(context: unknown, { toolCallId, messages }: CallOrigin) {
  return { toolCallId, messages: toSdkMessages(await messages()), experimental_context: context };
}

/** A tool that yields reports its progress, and its last value is its result. */
async function lastOf(output: unknown): Promise<unknown> {
  if (typeof output !== "object" || output === null || !(Symbol.asyncIterator in output)) return output;
  let last: unknown;
  for await (last of output as AsyncIterable<unknown>);
  return last;
}

function resultOf(output: ModelOutput, context: RunContext): unknown {
  if (output.type === "execution-denied") throw new Error(output.reason ?? "The tool refused to run.");
  if (output.type === "content") {
    const lines = output.value.flatMap(({ type, text, data, mediaType: mimeType, filename }) => {
      if (data === undefined || mimeType === undefined) return text ?? `[${type} left out]`;
      void context.attach({ body: Buffer.from(data, "base64"), mimeType, filename });
      return [];
    });
    return lines.join("\n");
  }
  if (output.type.startsWith("error")) throw new Error(jsonText(output.value));
  return output.value;
}

function toSdkMessages(messages: readonly InferenceMessage[]): object[] {
  const toolNames = new Map<string, string>();
  function toSdkPart(part: Part): object {
    if ("text" in part) return { type: part.type, text: part.text };
    if ("blobId" in part) return { type: "text", text: `[Attached ${part.type}] ${part.caption ?? ""}`.trim() };
    const { toolCallId } = part;
    if (part.type === "tool_call") {
      toolNames.set(toolCallId, part.name);
      return { type: "tool-call", toolCallId, toolName: part.name, input: part.input };
    }
    const type = `${part.isError ? "error-" : ""}${typeof part.output === "string" ? "text" : "json"}`;
    return {
      type: "tool-result",
      toolCallId,
      toolName: toolNames.get(toolCallId),
      output: { type, value: part.output },
    };
  }
  // In the SDK, a tool's message holds nothing but results.
  const fits = (role: string) => (part: Part) => role !== "tool" || part.type === "tool_result";
  return messages.map(({ role, body }) => ({ role, content: body.parts.filter(fits(role)).map(toSdkPart) }));
}
