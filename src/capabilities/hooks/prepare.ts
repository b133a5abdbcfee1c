import type { Step } from "../../actors/turn/step/step.js";
import { ModelError, messageOf } from "../../core/errors.js";
import type { ModelSetting } from "../../core/model.js";
import { factsOf } from "./context.js";
import { describeHook, dropped, type Hook } from "./hook-list.js";
import { readPreparation } from "./results.js";

/** What all of a step's prepare hooks have asked for. */
export interface Plan {
  instructions: string[];
  /** A tool must be in every one of these. */
  toolLists: Set<string>[];
  choice?: { model: ModelSetting; apiKey: string | undefined };
  reply?: string | undefined;
}

/** Throws if any hook fails, so that the step goes back to the queue and is never taken without it. */
export async function makePlan(hooks: Hook<"prepare">[], step: Step): Promise<Plan> {
  const plan: Plan = { instructions: [], toolLists: [] };
  const facts = factsOf(step);
  const names = [...step.tools].flatMap(([name, { isRequired }]) => (isRequired ? [] : name));
  for (const hook of hooks) {
    try {
      const result = await hook.run({ ...facts, tools: [...names] });
      if (result === dropped) continue;
      const { instructions, tools, model, apiKey, reply } = readPreparation(result);
      if (instructions) plan.instructions.push(instructions);
      if (tools) plan.toolLists.push(new Set(tools));
      if (model) plan.choice = { model, apiKey: apiKey ?? undefined };
      plan.reply ??= reply ?? undefined;
    } catch (error) {
      throw new ModelError("transient", `${describeHook("prepare", hook)} failed: ${messageOf(error)}`, {
        cause: error,
      });
    }
  }
  return plan;
}
