import { LRUCache } from "lru-cache";
import { z } from "zod";
import type { Usage } from "../../core/usage.js";

const perMillion = z.number().min(0).max(1_000_000);

/** US dollars for a million tokens. Cached input costs as other input does, unless it has its own price. */
export const priceSchema = z.strictObject({
  input: perMillion,
  output: perMillion,
  cacheRead: perMillion.optional(),
  cacheWrite: perMillion.optional(),
});

export type Prices = Record<string, z.output<typeof priceSchema>>;

/** Gives US dollars. */
export type Tariff = (usage: Required<Usage>) => number;

const listed = new LRUCache<string, Promise<Tariff | undefined>>({ max: 1000 });

/** The file's price for a model, or else that of the built-in table, if either has one. */
export function tariffOf(model: string, prices: Prices): Tariff | Promise<Tariff | undefined> {
  const price = Object.hasOwn(prices, model) ? prices[model] : undefined;
  if (price) return ownTariff(price);
  if (!listed.has(model)) listed.set(model, listedTariff(model));
  return listed.get(model) as Promise<Tariff | undefined>;
}

function ownTariff({ input, output, cacheRead = input, cacheWrite = input }: Prices[string]): Tariff {
  return ({ inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens }) =>
    ((inputTokens - cacheReadTokens - cacheWriteTokens) * input +
      cacheReadTokens * cacheRead +
      cacheWriteTokens * cacheWrite +
      outputTokens * output) /
    1_000_000;
}

async function listedTariff(model: string): Promise<Tariff | undefined> {
  if (model === "demo") return () => 0;
  const [, providerId, modelId] = /^([^:]+):(.{1,200})$/.exec(model) ?? [];
  // Any server can stand behind `openai-compatible`, whatever it calls its models.
  if (!providerId || !modelId || providerId === "openai-compatible") return undefined;
  const { calcPrice } = await import("@pydantic/genai-prices");
  if (!calcPrice({}, modelId, { providerId })) return undefined;
  return (usage) => {
    const tokens = {
      input_tokens: usage.inputTokens,
      output_tokens: usage.outputTokens,
      cache_read_tokens: usage.cacheReadTokens,
      cache_write_tokens: usage.cacheWriteTokens,
    };
    return calcPrice(tokens, modelId, { providerId })?.total_price ?? 0;
  };
}
