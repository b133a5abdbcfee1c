import type { z } from "zod";

/** A tool that the AI SDK has for a provider, such as `anthropic.tools.webSearch_20250305()`. */
export interface SdkProviderTool {
  type?: string;
  id?: `${string}.${string}`;
  args?: Record<string, unknown>;
  inputSchema: unknown;
}

/** Gives a provider's tool the shape of Yoke's own, and leaves anything else as it is. */
export function readProviderTool(tool: unknown, context: z.RefinementCtx): unknown {
  const { type, id, args = {}, execute, needsApproval } = (tool ?? {}) as Record<string, unknown>;
  if (type !== "provider") return tool;
  for (const [field, value] of Object.entries({ execute, needsApproval })) {
    const message = "cannot be set on a provider's own tool, since Yoke does not run it";
    if (value) context.addIssue({ code: "custom", path: [field], message });
  }
  return { description: "", input: {}, provider: { id, args } };
}
