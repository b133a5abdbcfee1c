import type { Quirk } from "../../exchange.js";

/** Outermost first. */
export const requestQuirks: Quirk[] = [];
