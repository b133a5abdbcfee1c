import type { Capability } from "../../actors/turn/capability.js";
import type { ModelCall, ModelCaller } from "../../actors/turn/model-call.js";
import type { ModelResponse } from "../../core/model.js";
import { Delay } from "../outages/delay.js";

/** Takes a call to the next model of the agent's list while the one before it is down or limited. */
export default {
  // Outermost, so that each model has its own check of price, draft, deadline and row of usage.
  order: -20,
  start: () => ({
    middleware: (call, next) => (call.model.fallBack ? firstToAnswer(call, next) : next(call)),
  }),
} satisfies Capability;

async function firstToAnswer(call: ModelCall, next: ModelCaller): Promise<ModelResponse> {
  const delays: Delay[] = [];
  for (let model: ModelCall["model"] | undefined = call.model; model; model = model.fallBack) {
    try {
      return await next({ ...call, model });
    } catch (error) {
      if (!(error instanceof Delay)) throw error;
      delays.push(error);
    }
  }
  throw new Delay(delays.flatMap(({ obstacles }) => obstacles));
}
