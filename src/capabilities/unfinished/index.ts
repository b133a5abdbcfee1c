import { z } from "zod";
import type { Capability } from "../../actors/turn/capability.js";
import type { Step } from "../../actors/turn/step/step.js";
import type { SettingsOf } from "../../agents/config.js";
import { engineNote } from "../../agents/prompt.js";
import { textOf } from "../../core/body.js";
import { ModelError } from "../../core/errors.js";
import { hasSpoken, mayStaySilent } from "./silence.js";

const agent = {
  cutOffNotice: z.string().max(200).regex(/\S/, "must not be blank").default("[This answer was cut off.]"),
};

declare module "../../agents/config.js" {
  interface AgentDefinition extends SettingsOf<typeof agent> {}
}

const maxTries = 3;

const faults = {
  empty: "was empty",
  malformed: "ended in an error, such as a malformed tool call",
  broken: "broke off",
};
type Fault = keyof typeof faults;

/** What was wrong with each of a step's answers so far. */
const faultsSoFar = new WeakMap<Step, Fault[]>();

/** Asks a provider again for an answer that is empty or malformed, and marks any answer that is cut off. */
export default {
  // Before any hook that reads the answer.
  order: -5,
  settings: { agent },
  start: () => ({
    buildPrompt(step) {
      const earlier = faultsSoFar.get(step);
      // Only on the last try: later prompts lack the note, and providers bind reasoning to the prompt that it had.
      if (earlier?.length !== maxTries - 1) return;
      const note = engineNote(`Your last answer ${faults[earlier.at(-1) as Fault]}, and nobody saw it. Answer again.`);
      step.prompt = { ...step.prompt, messages: [...step.prompt.messages, note.message] };
    },

    callModel(step) {
      const fault = step.model.isProvider ? faultOf(step) : undefined;
      if (!fault) return;
      const all = [...(faultsSoFar.get(step) ?? []), fault];
      if (fault === "empty" && all.length > 1 && mayStaySilent(step)) return;
      if (all.length < Math.min(maxTries, step.agent.definition.maxAttempts ?? maxTries)) {
        faultsSoFar.set(step, all);
        return "again";
      }
      if (fault === "broken" || (fault === "empty" && mayStaySilent(step))) return;
      throw new ModelError("permanent", `The model's answer ${faults[fault]} (tried ${all.length} times)`);
    },

    readAnswer({ response, answer, agent }) {
      // Text that a call follows was finished.
      const last = response.cutOff && answer.parts.findLast(({ type }) => type !== "reasoning");
      if (last?.type === "text") last.text += `\n\n${agent.definition.cutOffNotice}`;
    },
  }),
} satisfies Capability;

function faultOf(step: Step): Fault | undefined {
  const { parts, cutOff } = step.response;
  // A call that cannot run gets a result which tells the model why.
  if (parts.some(({ type }) => type === "tool_call")) return undefined;
  if (cutOff === "error") return "malformed";
  if (cutOff === "length" || cutOff === "content-filter") return undefined;
  if (/[^\s\p{Cf}]/u.test(textOf({ parts }))) return cutOff && "broken";
  return !cutOff && hasSpoken(step) ? undefined : "empty";
}
