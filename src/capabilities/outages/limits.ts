import { z } from "zod";
import { estimateTokens } from "../../core/clip.js";
import type { ModelRequest } from "../../core/model.js";
import { amount } from "../../core/settings.js";

export const limitsSchema = z.strictObject({
  requestsPerMinute: amount.optional(),
  tokensPerMinute: amount.optional(),
  concurrency: amount.optional(),
});

export type Limits = z.output<typeof limitsSchema>;

/** What a call counts for against `tokensPerMinute`, until the model says what it used. */
export function expectedTokens({
  instructions,
  tools,
  messages,
  memories = [],
  maxOutputTokens = 0,
}: ModelRequest): number {
  const prompt = instructions + JSON.stringify([tools, messages.map(({ body }) => body.parts), ...memories]);
  return Math.min(estimateTokens(prompt) + maxOutputTokens, 2 ** 31 - 1);
}
