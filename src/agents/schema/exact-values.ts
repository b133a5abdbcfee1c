import type { Json } from "../../core/body.js";
import { decimalOf, ExactNumber, isJsonObject } from "../../core/json.js";

export type JsonNumber = number | ExactNumber;

/** The same text for two values exactly when they are equal, whatever their keys' order and numbers' spelling. */
export function fingerprint(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(fingerprint)}]`;
  if (isJsonObject(value)) {
    const members = Object.entries(value).map(([key, member]) => `${JSON.stringify(key)}:${fingerprint(member)}`);
    return `{${members.sort()}}`;
  }
  if (Number.isSafeInteger(value)) return String(value);
  if (typeof value !== "number" && !(value instanceof ExactNumber)) return JSON.stringify(value);
  const { sign, significant, exponent } = decimalOf(String(value));
  return `${sign}${significant}e${exponent}`;
}

/** Below zero if `first` is the smaller, and above zero if it is the larger. */
export function compare(first: JsonNumber, second: JsonNumber): number {
  if (typeof first === "number" && typeof second === "number") return first - second;
  const [a, b] = onOneScale(first, second);
  return Number(a - b);
}

export function isMultiple(value: JsonNumber, unit: JsonNumber): boolean {
  if (unit === 1 && typeof value === "number") return Number.isInteger(value);
  const [a, b] = onOneScale(value, unit);
  return a % b === 0n;
}

/** Two numbers as whole multiples of one power of ten, so that 19.99 divides by 0.01 and 64-bit ids compare. */
function onOneScale(first: JsonNumber, second: JsonNumber): [bigint, bigint] {
  const decimals = [decimalOf(String(first)), decimalOf(String(second))];
  const least = Math.min(...decimals.map(({ exponent }) => exponent));
  return decimals.map(
    ({ sign, significant, exponent }) => BigInt(sign + significant) * 10n ** BigInt(exponent - least),
  ) as [bigint, bigint];
}
