import type { Quirk } from "../../exchange.js";

/** Outermost first. */
export const answerQuirks: Quirk[] = [];
