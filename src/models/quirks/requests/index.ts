import type { Quirk } from "../../exchange.js";
import { toolSchemas } from "./tool-schemas.js";

/** Outermost first. */
export const requestQuirks: Quirk[] = [toolSchemas];
