import type { Part } from "./body.js";

/**
 * A call or result of a tool that the provider ran itself is kept as a reasoning part, whose text is its JSON. Like
 * reasoning, it is private, goes back only to its provider, and ends at a compaction.
 */
export function isProviderRun({ type, providerData }: Part): boolean {
  return type === "reasoning" && (providerData as { isRun?: boolean } | null | undefined)?.isRun === true;
}
