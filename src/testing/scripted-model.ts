import type { Json } from "../core/body.js";
import { ModelError } from "../core/errors.js";
import type { ModelFunction, ModelRequest } from "../core/model.js";

/** Text to say, a tool to call, an error to throw, or a model function for anything else. */
export type ScriptStep = string | { tool: string; input?: Json } | Error | ModelFunction;

export type ScriptedModel = ModelFunction & {
  /** What the model has been asked, in order. */
  requests: ModelRequest[];
};

/** A model that takes one step of the script for each call. A call past its end fails the turn. */
export function scriptedModel(script: readonly ScriptStep[]): ScriptedModel {
  const requests: ModelRequest[] = [];
  const model: ModelFunction = async (request) => {
    // A probe follows an error, to see if the prompt's length caused it. It takes no step, and meets the same error.
    const previous = script[requests.length - 1];
    if (request.purpose === "probe" && previous instanceof Error && !(previous instanceof ModelError)) throw previous;
    const step = script[requests.length];
    const number = requests.push(request);
    if (step === undefined) throw new ModelError("permanent", `The scripted model has no step ${number}.`);
    if (step instanceof Error) throw step;
    if (typeof step === "function") return step(request);
    if (typeof step === "string") return { parts: [{ type: "text", text: step }] };
    return { parts: [{ type: "tool_call", toolCallId: `call_${number}`, name: step.tool, input: step.input ?? {} }] };
  };
  return Object.assign(model, { requests });
}
