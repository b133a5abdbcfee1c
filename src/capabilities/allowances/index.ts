import { z } from "zod";
import type { Capability } from "../../actors/turn/capability.js";
import type { Step } from "../../actors/turn/step/step.js";
import type { WorkerConfig } from "../../actors/worker-config.js";
import type { AgentConfig, SettingsOf } from "../../agents/config.js";
import { entriesByPath } from "../../agents/defaults.js";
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
    for (const [path, settings] of entriesByPath(config)) {
      for (const choice of choicesOf(settings.model)) {
        const fault = await unpriced(resolveModel(choice).name, settings, config);
        if (fault) throw new SetupError(`Invalid config: ${path}: ${fault}`);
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

async function daySpent(db: Queryable, step: Step, config: WorkerConfig): Promise<string | undefined> {
  const { maxTokensPerDay, maxCostPerDay } = step.agent.definition;
  const { tenantMaxCostPerDay } = config;
  if ((maxTokensPerDay ?? maxCostPerDay ?? tenantMaxCostPerDay) === null) return;
  const { tenantId, agent } = step.context;
  // A tenant can make any number of agents that the file does not name, so those share a cap that is locked.
  const locked = (!Object.hasOwn(config.agents, agent) && config.defaults?.locked) || [];
  const named = locked.length > 0 ? Object.keys(config.agents) : undefined;
  const today = await retryTransient(
    () => call(db, "yoke_private.usage_today", { tenantId, agent, named }),
    step.signal,
  );
  const [sharesTokens, sharesCost] = [locked.includes("maxTokensPerDay"), locked.includes("maxCostPerDay")];
  const tokens = (sharesTokens ? today.unnamedTokens : today.agentTokens) ?? 0;
  const cost = (sharesCost ? today.unnamedCost : today.agentCost) ?? 0;
  const tenantCost = today.tenantCost ?? 0;
  const who = (isShared: boolean) =>
    isShared ? "The agents that the config file does not name have" : "The agent has";
  if (maxTokensPerDay !== null && tokens >= maxTokensPerDay) {
    return `${who(sharesTokens)} used ${tokens} tokens since midnight UTC (maxTokensPerDay: ${maxTokensPerDay})`;
  }
  if (maxCostPerDay !== null && cost >= maxCostPerDay) {
    return `${who(sharesCost)} spent $${cost} since midnight UTC (maxCostPerDay: ${maxCostPerDay})`;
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
