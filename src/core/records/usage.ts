import { z } from "zod";

export const usageDaySchema = z.object({
  /** In UTC, as YYYY-MM-DD. */
  day: z.iso.date(),
  agent: z.string(),
  model: z.string().nullable(),
  calls: z.int(),
  unpricedCalls: z.int(),
  inputTokens: z.int(),
  cacheReadTokens: z.int(),
  cacheWriteTokens: z.int(),
  outputTokens: z.int(),
  reasoningTokens: z.int(),
  /** In US dollars, without the unpriced calls. */
  cost: z.number().nullable(),
});
export type UsageDay = z.output<typeof usageDaySchema>;
