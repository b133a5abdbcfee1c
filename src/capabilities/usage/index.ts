import { z } from "zod";
import type { Capability } from "../../actors/turn/capability.js";
import type { ModelCall } from "../../actors/turn/model-call.js";
import type { SettingsOf } from "../../agents/config.js";
import type { ModelRequest } from "../../core/model.js";
import { countTokens, type Usage } from "../../core/usage.js";
import { type Prices, priceSchema, tariffOf } from "./prices.js";

const file = { prices: z.record(z.string().min(1), priceSchema).default({}) };

declare module "../../agents/config.js" {
  interface FileSettings extends SettingsOf<typeof file> {}
}

/** Writes a row of `yoke.usage` for each request that reports tokens, whether or not its answer is kept. */
export default {
  // Inside whatever chooses the model, or gives a call another purpose.
  order: 100,
  settings: { file },
  start: ({ config: { prices } }) => ({
    middleware(call, next) {
      const onUsage: ModelRequest["onUsage"] = async (usage, request) => {
        await call.request.onUsage?.(usage, request);
        await recordUsage(call, request.purpose ?? call.purpose, usage, prices);
      };
      return next({ ...call, request: { ...call.request, onUsage } });
    },
  }),
} satisfies Capability;

async function recordUsage(call: ModelCall, purpose: string, reported: Partial<Usage>, prices: Prices): Promise<void> {
  const { scope, model } = call;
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
