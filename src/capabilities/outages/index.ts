import { z } from "zod";
import type { Capability } from "../../actors/turn/capability.js";
import type { SettingsOf } from "../../agents/config.js";
import { amount } from "../../core/settings.js";
import { Gates } from "./gates.js";
import { limitsSchema } from "./limits.js";
import { callPatiently } from "./patience.js";
import { Silences } from "./silences.js";

const agent = { retryForMs: amount.or(z.literal(0)).default(15 * 60_000) };
const file = { modelLimits: z.record(z.string().min(1), limitsSchema).default({}) };

declare module "../../agents/config.js" {
  interface AgentDefinition extends SettingsOf<typeof agent> {}
  interface FileSettings extends SettingsOf<typeof file> {}
}

/** Makes turns wait for a model that is down or limited. All workers' calls of such a model pass through one gate. */
export default {
  // Outside the deadline, and outside `window`, since a 429 or a 500 that a prompt's size has caused is no outage.
  order: 35,
  settings: { agent, file },
  start(worker) {
    const gates = new Gates(worker);
    const silences = new Silences(gates, worker.concurrency);
    const limitsByName = new Map(
      Object.entries(worker.config.modelLimits).filter(([, limits]) => Object.values(limits).some(Boolean)),
    );
    return {
      middleware(call, next) {
        const { name, identity, limitedAs = identity } = call.model;
        const limits = limitsByName.get(name);
        const gateId = limits ? limitedAs : identity;
        // A function need not give any sign before its answer.
        const watched: typeof next = call.model.isProvider ? (each) => silences.watch(gateId, each, next) : next;
        return callPatiently({ gates, gateId, limits }, call, watched);
      },
      tasks: { gates: { round: () => gates.review().then(() => "idle") } },
    };
  },
} satisfies Capability;
