import type { z } from "zod";

/** Gives a tool such as `anthropic.tools.webSearch_20250305()` the shape of Yoke's own, and leaves others alone. */
export function readProviderTool(tool: unknown, context: z.RefinementCtx): unknown {
  const { type, id, args = {}, execute, needsApproval } = (tool ?? {}) as Record<string, unknown>;
  if (type !== "provider") return tool;
  for (const [field, value] of Object.entries({ execute, needsApproval })) {
    const message = "cannot be set on a provider's own tool, since Yoke does not run it";
    if (value) context.addIssue({ code: "custom", path: [field], message });
  }
  return { description: "", input: {}, provider: { id, args } };
}
