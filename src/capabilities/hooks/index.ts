import { z } from "zod";
import type { Capability } from "../../actors/turn/capability.js";
import { stepChange } from "../../actors/turn/step/stages.js";
import type { Step } from "../../actors/turn/step/step.js";
import type { SettingsOf } from "../../agents/config.js";
import { storableParts } from "../../agents/step-parts.js";
import type { PrepareHook, ReviewHook } from "../../core/hooks.js";
import { amount } from "../../core/settings.js";
import type { TurnChange } from "../../db/turns.js";
import { chosenModel } from "./chosen-model.js";
import { hooksOf } from "./hook-list.js";
import { makePlan, type Plan } from "./prepare.js";

const hook = <Hook>() =>
  z.custom<Hook>((value) => typeof value === "function", "must be a function in the config file").optional();

const agent = { prepare: hook<PrepareHook>(), review: hook<ReviewHook>() };
// No agent's setting, since a stored config could then turn a review's `block` into a time-out, and release the reply.
const file = { hookTimeoutMs: amount.default(10_000) };

declare module "../../agents/config.js" {
  interface AgentDefinition extends SettingsOf<typeof agent> {}
  interface FileSettings extends SettingsOf<typeof file> {}
}

/** The app's hooks run once for a step, however many passes it takes. */
const plans = new WeakMap<Step, Plan>();

/** Lets the app's prepare hooks shape each step, or answer in the model's place. */
export default {
  // After the day's caps, and before compaction, whose summaries use the step's model.
  order: -1,
  settings: { agent, file },
  start(worker) {
    async function prepare(step: Step): Promise<TurnChange[] | undefined> {
      const plan = plans.get(step) ?? (await makePlan(hooksOf(worker, step, "prepare"), step));
      plans.set(step, plan);
      if (plan.reply !== undefined && !step.turn.onlyChores) return [replyWith(plan.reply, step)];
      if (plan.choice) step.model = chosenModel(plan.choice, worker);
      step.instructions = [step.instructions, ...plan.instructions].filter(Boolean).join("\n\n");
      narrowTools(step);
    }
    return {
      prepare: (step) => (hooksOf(worker, step, "prepare").length > 0 ? prepare(step) : undefined),
      // Once more, since a later capability may have added some.
      buildPrompt: narrowTools,
    };
  },
} satisfies Capability;

function narrowTools(step: Step): void {
  const lists = plans.get(step)?.toolLists;
  if (!lists?.length) return;
  const allowed = [...step.tools].filter(([name, tool]) => tool.isRequired || lists.every((list) => list.has(name)));
  if (allowed.length < step.tools.size) step.tools = new Map(allowed);
}

function replyWith(text: string, step: Step): TurnChange {
  step.response = { parts: [{ type: "text", text }] };
  step.answer = { parts: storableParts(step.response.parts), calls: [] };
  step.modelMs = 0;
  const change = stepChange(step);
  return { ...change, trace: { ...(change.trace as object), byHook: true } };
}
