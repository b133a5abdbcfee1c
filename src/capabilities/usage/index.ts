import { z } from "zod";
import type { Capability } from "../../actors/turn/capability.js";
import type { ModelCall } from "../../actors/turn/model-call.js";
import type { SettingsOf } from "../../agents/config.js";
import { ModelError } from "../../core/errors.js";
import { countTokens, type Usage } from "../../core/usage.js";
import { type Prices, priceSchema, tariffOf } from "./prices.js";

const file = { prices: z.record(z.string().min(1), priceSchema).default({}) };

declare module "../../agents/config.js" {
  interface FileSettings extends SettingsOf<typeof file> {}
}

/** Writes a row of `yoke.usage` for each model call that reports tokens, whether or not its answer is kept. */
export default {
  // Next to the model, so that it also hears an answer that comes after its deadline.
  order: 100,
  settings: { file },
  start: ({ config: { prices } }) => ({
    async middleware(call, next) {
      try {
        const response = await next(call);
        await recordUsage(call, response.usage, prices);
        return response;
      } catch (error) {
        if (error instanceof ModelError) await recordUsage(call, error.usage, prices);
        throw error;
      }
    },
  }),
} satisfies Capability;

async function recordUsage(call: ModelCall, reported: Partial<Usage> | undefined, prices: Prices): Promise<void> {
  const { scope, model, purpose } = call;
  const tokens = countTokens(reported);
  if (tokens.inputTokens + tokens.outputTokens === 0) return;
  const tariff = await tariffOf(model.name, prices);
  scope.record({
    kind: "usage",
    actorId: scope.turn.actorId,
    conversationId: scope.context.conversation.id,
    rootId: scope.turn.rootId,
    requesterActorId: scope.context.requester?.id,
    model: model.name,
    purpose,
    ...tokens,
    cost: tariff?.(tokens),
  });
}
