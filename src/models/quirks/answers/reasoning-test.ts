import type { LanguageModelV3Prompt, LanguageModelV3StreamPart } from "@ai-sdk/provider";
import { type Exchange, type ProviderCall, probeOf, type Quirk } from "../../exchange.js";
import { isRefusal } from "../requests/failed-request.js";
import { speaksChat } from "../requests/remedy.js";
import { takeOutReasoning } from "./markup/leaked-reasoning.js";
import type { ReasoningWatch } from "./reasoning-watch.js";

const prompt: LanguageModelV3Prompt = [
  { role: "user", content: [{ type: "text", text: "Reply with OK, and nothing else." }] },
];
/** An answer that ends in an error is asked for again instead. */
const postedCuts = ["length", "content-filter", "other"];

/**
 * Asks a model a short question, to see whether it reasons with no opening marker. That is done when one tenant's
 * answer has shown it, and before the end of a cut-off text is passed on, since all of that may be such reasoning.
 */
export function reasoningTest(watch: ReasoningWatch): Quirk {
  return (next, model) => async (call) => {
    if (!watch.isTestDue || call.request.purpose === "probe") return next(call);
    let hasText = false;
    let isParsed = false;
    let doubtfulEnd: LanguageModelV3StreamPart | undefined;
    await next({
      ...call,
      emit(part) {
        hasText ||= part.type === "text-delta";
        isParsed ||= part.type === "reasoning-delta";
        const isCut = part.type === "finish" && postedCuts.includes(part.finishReason.unified);
        // Only servers of this protocol leave a chat template's output unparsed.
        if (isCut && hasText && !isParsed && speaksChat(model)) doubtfulEnd = part;
        else call.emit(part);
      },
    });
    if (doubtfulEnd) {
      if (watch.isTestDue) await test(watch, next, call);
      call.emit(doubtfulEnd);
    } else if (watch.isTestDue && watch.isOn(call.request)) {
      // This answer is safe whatever the test shows, and one that could not be made is made after the next.
      await test(watch, next, call).catch(() => call.request.signal.throwIfAborted());
    }
  };
}

async function test(watch: ReasoningWatch, next: Exchange, call: ProviderCall): Promise<void> {
  let text = "";
  const emit: ProviderCall["emit"] = (part) => {
    if (part.type === "text-delta") text += part.delta;
  };
  try {
    await next(probeOf(call, { prompt, tools: undefined, maxOutputTokens: 2000 }, emit));
  } catch (error) {
    if (!isRefusal(error)) throw error;
  }
  watch.noteTest(takeOutReasoning({ request: call.request, ending: "whole", text, reasoning: "", calls: [] }, false));
}
