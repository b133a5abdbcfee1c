import { ModelError } from "../../../core/errors.js";
import type { TurnChange } from "../../../db/turns.js";
import type { Hooks } from "../capability.js";
import type { TurnScope } from "../scope.js";
import { type StageName, type StepHook, type StepServices, stages } from "./stages.js";
import type { Step } from "./step.js";

/** The core's part of a stage, or a hook. */
interface Action {
  name: StageName;
  work(step: Step, services: StepServices): ReturnType<StepHook>;
}

export interface StepDependencies extends StepServices {
  hooks: readonly Hooks[];
  pass: readonly Action[];
}

/** All that one pass does: each stage, followed by its hooks. */
export function passWith(hooks: readonly Hooks[]): Action[] {
  return (Object.keys(stages) as StageName[]).flatMap((name) =>
    [stages[name], ...hooks.flatMap((capability) => capability[name] ?? [])].map((work) => ({ name, work })),
  );
}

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
  for (const { name, work } of dependencies.pass) {
    if (step.changes.length > 0 && name !== "commit") continue;
    const result = await work(step, dependencies);
    if (result === "again") return result;
    // First, because a step may end its turn.
    if (result) step.changes.unshift(...result);
  }
  return "done";
}

async function isRecovered(error: unknown, step: Step, { hooks }: StepDependencies): Promise<boolean> {
  for (const { recover } of hooks) if (await recover?.(error, step)) return true;
  return false;
}

function newStep(scope: TurnScope, { callModel }: StepServices): Step {
  const { context, turn, agent, signal, memory, record, lendSlot } = scope;
  const ask: Step["ask"] = (purpose, request) =>
    callModel({ scope, model: step.model, purpose, request: { ...request, context, signal }, isPublic: false });
  // The stages fill in the rest. V8 is many times slower at adding fields to an object that a spread has made.
  const step = { context, turn, agent, signal, memory, record, lendSlot, ask, model: agent.model } as Step;
  return step;
}
