import type { LanguageModelV3Usage } from "@ai-sdk/provider";
import { AnswerParts } from "../../answer-parts.js";
import type { Quirk } from "../../exchange.js";
import { assistantContent } from "../../provider-prompt.js";

const maxPauses = 5;

/** Anthropic pauses a long run of its own tools, and goes on when it is sent back what it has said so far. */
export const pausedTurns: Quirk =
  (next, { provider }) =>
  async (call) => {
    const { options } = call;
    if (!options.tools?.some(({ type }) => type === "provider")) return next(call);
    const said = new AnswerParts();
    let usage: LanguageModelV3Usage | undefined;
    let { prompt } = options;

    for (let pauses = 0, isPaused = true; isPaused; pauses++) {
      isPaused = false;
      await next({
        ...call,
        options: { ...options, prompt },
        emit(part) {
          said.add(part);
          if (part.type !== "finish") return call.emit(part);
          usage = usage ? sum(usage, part.usage) : part.usage;
          const { raw } = part.finishReason;
          if (raw !== "pause_turn") call.emit({ ...part, usage });
          else if (pauses < maxPauses) isPaused = true;
          else call.emit({ ...part, usage, finishReason: { unified: "length", raw } });
        },
      });
      const parts = said.partsFrom(provider).filter((part) => part.type !== "text" || part.text.trim());
      prompt = [...options.prompt, { role: "assistant", content: assistantContent(parts, provider) }];
    }
  };

function sum(a: LanguageModelV3Usage, b: LanguageModelV3Usage): LanguageModelV3Usage {
  const add = <Counts extends Record<string, number | undefined>>(first: Counts, second: Counts) =>
    Object.fromEntries(Object.keys(second).map((key) => [key, (first[key] ?? 0) + (second[key] ?? 0)])) as Counts;
  return { inputTokens: add(a.inputTokens, b.inputTokens), outputTokens: add(a.outputTokens, b.outputTokens) };
}
