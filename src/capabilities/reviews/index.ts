import { z } from "zod";
import type { Capability } from "../../actors/turn/capability.js";
import type { TurnResources } from "../../actors/turn/dependencies.js";
import type { StepChange } from "../../actors/turn/step/stages.js";
import type { Step } from "../../actors/turn/step/step.js";
import type { SettingsOf } from "../../agents/config.js";
import { fileHooks } from "../../agents/file-hooks.js";
import { toolDefaults } from "../../agents/tool.js";
import { type Body, textOf } from "../../core/body.js";
import type { Trace } from "../../core/monologue.js";
import { inBatches } from "../../db/batch-size.js";
import { call } from "../../db/call.js";
import { hooksOf, inFile } from "../hooks/hook-list.js";
import { judge, type Verdict } from "./verdict.js";

const agent = {
  holdTimeoutMs: z
    .int()
    .positive()
    .max(3650 * 86_400_000)
    .default(toolDefaults.approvalTimeoutMs),
};

declare module "../../agents/config.js" {
  interface AgentDefinition extends SettingsOf<typeof agent> {}
}

/** Has the app's review hooks judge each step, and stores their verdict with it. */
export default {
  // Last, and at `commit`: it judges exactly what is stored, whichever capability wrote or changed that.
  order: 1000,
  settings: { agent },
  start(worker) {
    const { db, config } = worker;
    const isReviewed = (step: Step) => hooksOf(worker, step, "review").length > 0;
    const expire = inBatches(200, async (window) => (await call(db, "yoke_private.replies_expire", window)) === true);
    return {
      loadHistory({ agent: { name, definition }, turn: { hooks, definitionVersion } }) {
        // Another running worker's file has a review for this agent, so the database would refuse this one's step.
        if (hooks?.some(({ handler }) => handler === inFile) && fileHooks(config, name, "review").length === 0) {
          return [{ kind: "decline", defers: true, notice: definition.failureNotice, definitionVersion }];
        }
      },

      prepare(step) {
        step.isTentative ||= isReviewed(step);
      },

      commit(step) {
        if (!isReviewed(step) && step.agent.definition.forward !== "held") return;
        const change = step.changes.find((change) => change.kind === "step");
        return change && review(change, step, worker);
      },

      tasks: { replies: { round: async () => ((await expire()) ? "more" : "idle") } },
    };
  },
} satisfies Capability;

async function review(change: StepChange, step: Step, worker: TurnResources): Promise<void> {
  const hooks = hooksOf(worker, step, "review");
  const { parts = [] } = (change.body ?? {}) as Partial<Body>;
  const text = (change.trace as Trace).citedText ?? textOf({ parts });
  const calls = parts
    .filter((part) => part.type === "tool_call")
    .map(({ name, input, checkedInput }) => ({ name, input: checkedInput ?? input }));
  if (text !== "" || calls.length > 0) stamp(change, await judge(hooks, { text, calls }, step, worker.log), text, step);
  change.reviewers = hooks.map(({ handler }) => handler);
}

function stamp(change: StepChange, { action, text, reason, feedback }: Verdict, written: string, step: Step): void {
  const { failureNotice: notice, holdTimeoutMs } = step.agent.definition;
  const isEdited = text !== written && (action === "replace" || action === "hold");
  const trace: Trace = { verdict: action, sentText: isEdited ? text : undefined, feedback };
  change.trace = { ...(change.trace as Trace), ...trace };
  if (action !== "send" || reason !== undefined) change.review = { reason, notice, holdTimeoutMs };
}
