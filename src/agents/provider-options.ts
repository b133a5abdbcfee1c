import type { SharedV3ProviderOptions } from "@ai-sdk/provider";
import { z } from "zod";
import { amount } from "../core/settings.js";

export const providerOptions: z.ZodType<SharedV3ProviderOptions> = z.record(z.string(), z.record(z.string(), z.json()));

const word = z.string().regex(/^[A-Za-z_]{1,20}$/, "must be one word");
const some = (shape: z.ZodRawShape) => z.strictObject(shape).partial();
const effort = { reasoningEffort: word, textVerbosity: word };
const responses = some({ ...effort, reasoningSummary: word, parallelToolCalls: z.boolean() });

/** A tenant may write a stored config. So it may tune how a model thinks, but never where a request goes. */
export const storableOptions = some({
  anthropic: some({
    thinking: some({ type: word, budgetTokens: amount, display: word }),
    effort: word,
    disableParallelToolUse: z.boolean(),
  }),
  openai: responses,
  azure: responses,
  google: some({
    thinkingConfig: some({ thinkingLevel: word, thinkingBudget: z.int().min(-1), includeThoughts: z.boolean() }),
  }),
  openaiCompatible: some(effort),
  bedrock: some({ reasoningConfig: some({ type: word, budgetTokens: amount, maxReasoningEffort: word }) }),
  openrouter: some({ reasoning: some({ effort: word, max_tokens: amount }) }),
});
