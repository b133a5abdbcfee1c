import type { LanguageModelV3FinishReason } from "@ai-sdk/provider";
import type { Quirk } from "../../exchange.js";

/** The first that matches counts. */
const meanings: [RegExp, LanguageModelV3FinishReason["unified"]][] = [
  [/malformed|unexpected_tool|tool_use_failed/i, "error"],
  [/length|max_(output_)?tokens/i, "length"],
  [/refus|filter|safety|sensitive|recitation|prohibited|guardrail/i, "content-filter"],
  [/^(eos|eos_token|end|end_turn|stop|stop_sequence|completed?|finished|tool_use|tool_call)$/i, "stop"],
];

/** Servers have their own words for why an answer ended. One that is not known here means that it was cut off. */
export const finishReasons: Quirk = (next) => (call) =>
  next({
    ...call,
    emit: (part) => call.emit(part.type === "finish" ? { ...part, finishReason: understood(part.finishReason) } : part),
  });

function understood({ unified, raw }: LanguageModelV3FinishReason): LanguageModelV3FinishReason {
  if (unified !== "other" || raw === undefined) return { unified, raw };
  return { unified: meanings.find(([words]) => words.test(raw))?.[1] ?? unified, raw };
}
