import { z } from "zod";
import type { Capability } from "../../actors/turn/capability.js";
import type { Step } from "../../actors/turn/step/step.js";
import type { WorkerConfig } from "../../actors/worker-config.js";
import type { AgentConfig, SettingsOf } from "../../agents/config.js";
import { choicesOf } from "../../agents/model-list.js";
import { ModelError, SetupError } from "../../core/errors.js";
import { amount } from "../../core/settings.js";
import { call } from "../../db/call.js";
import { retryTransient } from "../../db/faults.js";
import type { Queryable } from "../../db/query.js";
import { tariffOf } from "../usage/prices.js";

const dollars = z.number().nonnegative().nullable().default(null);

const agent = {
  maxSteps: amount.default(20),
  maxTokensPerDay: z.int().nonnegative().nullable().default(null),
  maxCostPerDay: dollars,
};
const file = { tenantMaxCostPerDay: dollars };

declare module "../../agents/config.js" {
  interface AgentDefinition extends SettingsOf<typeof agent> {}
  interface FileSettings extends SettingsOf<typeof file> {}
}

/** Fails a turn that has taken all its steps, or whose agent or tenant has used up the day's tokens or money. */
export default {
  // Before any hook that calls a model.
  order: -10,
  settings: { agent, file },

  async checkConfig(config, resolveModel) {
    for (const [name, settings] of Object.entries(config.agents)) {
      for (const choice of choicesOf(settings.model)) {
        const fault = await unpriced(resolveModel(choice).name, settings, config);
        if (fault) throw new SetupError(`Invalid config: agents.${name}: ${fault}`);
      }
    }
  },

  start: ({ db, config }) => ({
    async prepare(step) {
      const spent = stepsSpent(step) ?? (await daySpent(db, step, config));
      if (spent) throw new ModelError("permanent", spent);
    },

    // Here and not in `prepare`, since a later hook may choose another model.
    async middleware(modelCall, next) {
      const fault = await unpriced(modelCall.model.name, modelCall.scope.agent.definition, config);
      if (fault) throw new ModelError("permanent", fault);
      return next(modelCall);
    },
  }),
} satisfies Capability;

function stepsSpent({ turn, agent }: Step): string | undefined {
  const { maxSteps } = agent.definition;
  if (turn.steps - turn.stepsBeforeRetry >= maxSteps) return `The turn reached its step limit (maxSteps: ${maxSteps})`;
}

async function daySpent(db: Queryable, step: Step, { tenantMaxCostPerDay }: WorkerConfig): Promise<string | undefined> {
  const { maxTokensPerDay, maxCostPerDay } = step.agent.definition;
  if ((maxTokensPerDay ?? maxCostPerDay ?? tenantMaxCostPerDay) === null) return;
  const { tenantId, agent } = step.context;
  const today = await retryTransient(() => call(db, "yoke_private.usage_today", { tenantId, agent }), step.signal);
  const [tokens, cost, tenantCost] = [today.agentTokens ?? 0, today.agentCost ?? 0, today.tenantCost ?? 0];
  if (maxTokensPerDay !== null && tokens >= maxTokensPerDay) {
    return `The agent has used ${tokens} tokens since midnight UTC (maxTokensPerDay: ${maxTokensPerDay})`;
  }
  if (maxCostPerDay !== null && cost >= maxCostPerDay) {
    return `The agent has spent $${cost} since midnight UTC (maxCostPerDay: ${maxCostPerDay})`;
  }
  if (tenantMaxCostPerDay !== null && tenantCost >= tenantMaxCostPerDay) {
    return `The tenant has spent $${tenantCost} since midnight UTC (tenantMaxCostPerDay: ${tenantMaxCostPerDay})`;
  }
}

/** A cap on cost would never be reached by a model that has no price. */
async function unpriced(model: string, settings: AgentConfig, config: WorkerConfig): Promise<string | undefined> {
  if ((settings.maxCostPerDay ?? config.tenantMaxCostPerDay) === null || (await tariffOf(model, config.prices))) return;
  const cap = settings.maxCostPerDay === null ? "tenantMaxCostPerDay" : "maxCostPerDay";
  return `${cap} needs a price for the model ${JSON.stringify(model)}: add one to the config file's prices`;
}
