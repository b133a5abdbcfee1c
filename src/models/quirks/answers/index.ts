import type { Quirk } from "../../exchange.js";
import { finishReasons } from "./finish-reasons.js";
import { joinedText } from "./joined-text.js";
import { echoedTags } from "./markup/echoed-tags.js";
import { leakedReasoning } from "./markup/leaked-reasoning.js";
import { templateTokens } from "./markup/template-tokens.js";
import { withoutMarkup } from "./markup/without-markup.js";
import { writtenCalls } from "./markup/written-calls.js";
import { pausedTurns } from "./paused-turns.js";
import { providerTools } from "./provider-tools.js";
import { reasoningTest } from "./reasoning-test.js";
import { ReasoningWatch } from "./reasoning-watch.js";
import { sources } from "./sources.js";

/** For one model. Outermost first. */
export function answerQuirks(): Quirk[] {
  const watch = new ReasoningWatch();
  return [
    sources,
    withoutMarkup([leakedReasoning(watch), writtenCalls, templateTokens, echoedTags]),
    reasoningTest(watch),
    joinedText,
    finishReasons,
    providerTools,
    pausedTurns,
  ];
}
