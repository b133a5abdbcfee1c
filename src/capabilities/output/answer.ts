import type { Step } from "../../actors/turn/step/step.js";
import { type Answer, readAnswer } from "../../agents/answer.js";
import { type Json, type Part, textOf } from "../../core/body.js";
import { isJsonObject, parseJson, stringifyJson } from "../../core/json.js";
import { inputFor, type OutputTool } from "./tool.js";

/**
 * Turns an answer with no call, which would end the turn, into a call of the output tool. So JSON that a model writes
 * as text is checked and stored like any output, and other text earns a result that says what to do.
 */
export async function asOutputCall(step: Step, output: OutputTool): Promise<Answer> {
  const text = textOf(step.answer).trim();
  const value = jsonIn(text);
  const input = text === "" ? text : inputFor(output, value === undefined ? text : value);
  const call = { type: "tool_call", toolCallId: "", name: output.name, input: stringifyJson(input) } as const;
  const parts = [...step.answer.parts.filter(({ type }) => type !== "text"), call];
  const answer = await readAnswer({ parts, cutOff: step.response.cutOff }, step);
  if (!isJsonObject(input) && !step.response.cutOff) {
    const error = `Nobody saw that answer. End your turn by calling ${output.name} with input that fits its schema.`;
    answer.calls = answer.calls.map((planned) => ({ ...planned, error }));
  }
  return answer;
}

/** Refuses an output that comes with other calls, and keeps one that the model also wrote out from being forwarded. */
export function withOutputAlone(answer: Answer, { name }: OutputTool): Answer {
  if (!answer.calls.some((planned) => planned.name === name)) return answer;
  const error = `The output was not accepted. Call ${name} once and by itself, after your other calls.`;
  const isWrittenOut = (part: Part) => part.type === "text" && jsonIn(part.text.trim()) !== undefined;
  return {
    parts: answer.parts.filter((part) => !isWrittenOut(part)),
    calls: answer.calls.map((planned, _, all) =>
      planned.name === name && all.length > 1 ? { error, ...planned } : planned,
    ),
  };
}

/** The value of a text that is JSON and nothing else, bare or in a code fence. */
function jsonIn(text: string): Json | undefined {
  const isFenced = text.startsWith("```") && text.endsWith("```");
  try {
    return parseJson(isFenced ? text.slice(3, -3).replace(/^json/i, "") : text);
  } catch {
    return undefined;
  }
}
