import { ModelError } from "../../../core/errors.js";
import type { TurnChange } from "../../../db/turns.js";
import type { Hooks } from "../capability.js";
import type { TurnScope } from "../scope.js";
import { type StageName, type StepServices, stages } from "./stages.js";
import type { Step } from "./step.js";

export interface StepDependencies extends StepServices {
  hooks: readonly Hooks[];
}

const stageNames = Object.keys(stages) as StageName[];

/** Far more than any recovery takes. It ends a hook that always asks for another pass. */
const maxPasses = 100;

/** Makes passes over the stages until one gives something to store. This is the only loop that retries in a step. */
export async function takeStep(scope: TurnScope, dependencies: StepDependencies): Promise<TurnChange[]> {
  const step = newStep(scope, dependencies);
  for (let passes = 0; passes < maxPasses; passes++) {
    try {
      if ((await makePass(step, dependencies)) === "done") return step.changes;
    } catch (error) {
      if (!(await isRecovered(error, step, dependencies))) throw error;
    }
  }
  throw new ModelError("permanent", `The step was started over ${maxPasses} times, so it was given up`);
}

async function makePass(step: Step, dependencies: StepDependencies): Promise<"done" | "again"> {
  step.changes = [];
  const isSkipped = (name: StageName) => step.changes.length > 0 && name !== "commit";
  for (const name of stageNames) {
    if (!isSkipped(name)) await stages[name](step, dependencies);
    for (const { [name]: hook } of dependencies.hooks) {
      if (!hook || isSkipped(name)) continue;
      const result = await hook(step);
      if (result === "again") return result;
      // First, because a step may end its turn.
      if (result) step.changes.unshift(...result);
    }
  }
  return "done";
}

async function isRecovered(error: unknown, step: Step, { hooks }: StepDependencies): Promise<boolean> {
  for (const { recover } of hooks) if (await recover?.(error, step)) return true;
  return false;
}

function newStep(scope: TurnScope, { callModel }: StepServices): Step {
  const { context, signal } = scope;
  const ask: Step["ask"] = (purpose, request) =>
    callModel({ scope, model: step.model, purpose, request: { ...request, context, signal }, isPublic: false });
  // The stages fill in the rest.
  const step = { ...scope, ask, model: scope.agent.model } as Step;
  return step;
}
