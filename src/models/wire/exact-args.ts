import { randomUUID } from "node:crypto";
import type { Json } from "../../core/body.js";
import { ExactNumber, holdsExactNumber, mapLeaves, parseJson, stringifyJson } from "../../core/json.js";

const mark = randomUUID();
const marked = new RegExp(`"${mark}:([^"]+)"`, "g");

/** Gemini's `args` are JSON within the event, which its SDK would round. So long numbers pass the SDK as strings. */
export function quoteLongNumbers(event: string): string {
  const parsed = event.includes('"args"') ? parseJson(event) : null;
  if (!holdsExactNumber(parsed)) return event;
  const quote = (leaf: Json) => (leaf instanceof ExactNumber ? `${mark}:${leaf}` : leaf);
  return stringifyJson(parsed, {
    replacer: (key, value) => (key === "args" ? mapLeaves(value as Json, quote) : value),
  });
}

export function unquoteLongNumbers(input: string): string {
  return input.replace(marked, "$1");
}
