import { InvalidResponseDataError } from "@ai-sdk/provider";
import type { Quirk } from "../../exchange.js";
import { speaksChat } from "./remedy.js";

/** Some servers give no reason for stopping after a call. A stream that ends cleanly on whole calls has not broken. */
export const missingFinish: Quirk = (next, model) => {
  if (!speaksChat(model)) return next;
  return (call) => {
    const inputs: string[] = [];
    const endsOnCalls = () => inputs.length > 0 && inputs.every(isWhole);
    return next({
      ...call,
      emit(part) {
        if (part.type === "tool-call") inputs.push(part.input);
        // The AI SDK's package reports the missing reason as an error, after the calls.
        if (part.type === "error" && InvalidResponseDataError.isInstance(part.error) && endsOnCalls()) return;
        const isUnexplained = part.type === "finish" && part.finishReason.raw === undefined && endsOnCalls();
        call.emit(isUnexplained ? { ...part, finishReason: { unified: "tool-calls", raw: "tool_calls" } } : part);
      },
    });
  };
};

function isWhole(input: string): boolean {
  try {
    return typeof JSON.parse(input) === "object";
  } catch {
    return false;
  }
}
