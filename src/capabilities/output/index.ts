import type { Capability } from "../../actors/turn/capability.js";
import { type StepChange, stepChange } from "../../actors/turn/step/stages.js";
import type { Step } from "../../actors/turn/step/step.js";
import type { ToolContext } from "../../actors/turn/tools/tool-context.js";
import type { SettingsOf } from "../../agents/config.js";
import { type AgentTool, addTool } from "../../agents/tool.js";
import { ModelError } from "../../core/errors.js";
import { jsonText } from "../../core/speech.js";
import { asOutputCall, withOutputAlone } from "./answer.js";
import { type OutputTool, outputSchema, outputTool } from "./tool.js";

const agent = { output: outputSchema.nullable().optional() };

declare module "../../agents/config.js" {
  interface AgentDefinition extends SettingsOf<typeof agent> {}
}

const maxTries = 5;

/** Makes each turn end with a value that fits a schema. It is asked for as a tool's input, which every provider has. */
export default {
  // After the hooks that mend an answer, and before its review.
  order: 30,
  settings: {
    agent,
    equip(tools, definition) {
      if (!definition.output) return;
      for (const [name, tool] of tools) tools.set(name, withoutEndTurn(tool));
      const { name, tool } = outputTool(definition.output);
      addTool(tools, "output", name, tool);
    },
  },
  start: () => ({
    prepare(step) {
      const { output: schema } = step.agent.definition;
      if (!schema) return;
      checkTries(step, outputTool(schema));
      // Text may turn out to be the value.
      step.isTentative = true;
    },

    async readAnswer(step) {
      const { output: schema } = step.agent.definition;
      if (!schema) return;
      const output = outputTool(schema);
      step.answer =
        step.answer.calls.length === 0 ? await asOutputCall(step, output) : withOutputAlone(step.answer, output);
    },

    commit(step) {
      const { output: schema } = step.agent.definition;
      const change = schema && step.changes.find((change) => change.kind === "step");
      // Only a prepare hook's reply gets here without a call.
      return change && step.answer.calls.length === 0 ? replyAsOutput(change, step, outputTool(schema)) : undefined;
    },
  }),
} satisfies Capability;

/** The hook would only say the same again, so a reply that does not fit fails the turn at once. */
async function replyAsOutput(change: StepChange, step: Step, output: OutputTool): Promise<undefined> {
  step.answer = await asOutputCall(step, output);
  if (step.answer.calls.some(({ error }) => error !== undefined)) {
    throw new ModelError("permanent", "The reply of a prepare hook is not a value that fits the agent's output");
  }
  const { body, calls, trace } = stepChange(step);
  Object.assign(change, { body, calls, trace: { ...(change.trace as object), ...(trace as object) } });
}

/** Only the output may end the turn. */
function withoutEndTurn(tool: AgentTool<ToolContext>): AgentTool<ToolContext> {
  if (!tool.execute) return tool;
  return { ...tool, execute: (input, context, origin) => tool.execute?.(input, { ...context, endTurn() {} }, origin) };
}

/** A turn that goes on after it has given an output was refused that output. */
function checkTries({ entries, turn }: Step, { name }: OutputTool): void {
  const steps = turn.steps - turn.stepsBeforeRetry;
  if (steps < maxTries) return;
  const own = entries.filter(({ turnId }) => turnId === turn.turnId);
  const tries = own
    .filter(({ byAgent, trace }) => byAgent && !trace.note)
    .slice(-steps)
    .flatMap(({ body }) => body.parts.find((part) => part.type === "tool_call" && part.name === name) ?? []);
  const last = tries.at(-1);
  if (tries.length < maxTries || last?.type !== "tool_call") return;
  const result = own
    .flatMap(({ body }) => body.parts)
    .findLast((part) => part.type === "tool_result" && part.toolCallId === last.toolCallId);
  const reason = result?.type === "tool_result" ? `. It was last told: ${jsonText(result.output)}` : "";
  throw new ModelError("permanent", `The model gave no output that fits the schema (tried ${maxTries} times)${reason}`);
}
