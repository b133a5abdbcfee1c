export interface Usage {
  /** Includes the cached ones. */
  inputTokens: number;
  /** Includes the reasoning. */
  outputTokens: number;
  cacheReadTokens?: number;
  cacheWriteTokens?: number;
  reasoningTokens?: number;
}

/** Whole numbers that add up, whatever a model function reported. */
export function countTokens(reported: Partial<Usage> | undefined): Required<Usage> {
  const cacheReadTokens = whole(reported?.cacheReadTokens);
  const cacheWriteTokens = whole(reported?.cacheWriteTokens);
  const reasoningTokens = whole(reported?.reasoningTokens);
  return {
    inputTokens: Math.max(whole(reported?.inputTokens), cacheReadTokens + cacheWriteTokens),
    outputTokens: Math.max(whole(reported?.outputTokens), reasoningTokens),
    cacheReadTokens,
    cacheWriteTokens,
    reasoningTokens,
  };
}

function whole(count: unknown): number {
  return typeof count === "number" && count > 0 ? Math.min(Math.round(count), 100_000_000) : 0;
}
