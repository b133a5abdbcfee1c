import { inspect } from "node:util";
import { type Json, limits } from "../core/body.js";
import { clip } from "../core/clip.js";
import { ExactNumber, parseJson, stringifyJson } from "../core/json.js";
import { jsonText } from "../core/speech.js";

/** What the parts of one message may take, leaving room for the keys around them. */
export const storableBytes = limits.bodyBytes - 8192;

/** A value in a part is already inside the body, its list of parts and the part. */
const storableDepth = limits.jsonDepth - 4;

export { isJsonObject } from "../core/json.js";

/** PostgreSQL keeps 16,383 digits after the point. */
const maxDigits = 15_000;

/** At least the length of PostgreSQL's text for a value, or Infinity when it is nested too deep to store. */
export function storedBytes(value: Json, depth = storableDepth): number {
  // PostgreSQL writes 1e300 out in full.
  if (typeof value === "number") return String(value).includes("e") ? 350 : String(value).length;
  if (value instanceof ExactNumber) {
    return value.digits.length > maxDigits
      ? Number.POSITIVE_INFINITY
      : value.digits.length + 400 * Number(/e/i.test(value.digits));
  }
  if (typeof value !== "object" || value === null) return Buffer.byteLength(JSON.stringify(value));
  if (depth === 0) return Number.POSITIVE_INFINITY;
  const members = Array.isArray(value) ? value : Object.entries(value).flat();
  return members.reduce<number>((bytes, member) => bytes + storedBytes(member, depth - 1) + 2, 2);
}

/** Any value as JSON. What JSON cannot hold, such as a cycle, becomes a description in text. */
export function toJson(value: unknown, change = (member: unknown) => member): Json {
  try {
    return parseJson(stringifyJson(value, { replacer: (_, member) => withoutLoss(change(member)) }) ?? "null");
  } catch {
    return inspect(value, { depth: 4, customInspect: false });
  }
}

/** Any value as JSON that fits in a message. One that is too large or too deep becomes clipped text. */
export function toStorable(value: unknown): Json {
  const json = typeof value === "string" ? value : toJson(value);
  return storedBytes(json) <= storableBytes ? json : clip(jsonText(json), storableBytes, storedBytes);
}

function withoutLoss(value: unknown): unknown {
  if (typeof value === "bigint") return value.toString();
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  if (value instanceof Error) return { name: value.name, message: value.message };
  return value;
}
