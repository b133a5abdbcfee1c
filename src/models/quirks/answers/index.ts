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
import { sources } from "./sources.js";

/** Outermost first. */
export const answerQuirks: Quirk[] = [
  sources,
  withoutMarkup(() => [leakedReasoning(), writtenCalls, templateTokens, echoedTags]),
  joinedText,
  finishReasons,
  providerTools,
  pausedTurns,
];
