import type { Json } from "../core/body.js";
import { isJsonObject } from "../core/json.js";
import { fingerprint } from "./schema/exact-values.js";
import type { ParsedInput } from "./schema/parse-input.js";
import { toJson } from "./storable.js";

/** A parsed input as an approver sees it. JSON alone would show Infinity and NaN as null. */
export function shownAs(value: unknown): Json {
  return toJson(value, (member) => (typeof member === "number" && !Number.isFinite(member) ? `${member}` : member));
}

/**
 * A tool's input is parsed again when it runs, since a schema can make what JSON cannot hold. That may be days after
 * it was shown, and under another schema, so this holds the new value to the one that was checked then.
 */
export function asChecked(value: unknown, given: Json, checked: Json): ParsedInput {
  const pinned = withEarlierDefaults(value, given, checked);
  if (fingerprint(shownAs(pinned)) === fingerprint(checked)) return { value: pinned };
  return {
    error:
      "The tool did not run, because its input would no longer be the one that was approved. " +
      "Call it again to ask for a new approval.",
  };
}

/** What the model left out keeps the value that it got the first time, such as a new id or the time. */
function withEarlierDefaults(value: unknown, given: Json | undefined, checked: Json | undefined): unknown {
  if (checked === undefined) return value;
  if (given === undefined && typeof checked === "string") {
    if (value instanceof Date) return new Date(checked);
    if (typeof value === "bigint" && /^-?\d+$/.test(checked)) return BigInt(checked);
  }
  if (given === undefined && typeof value !== "object" && typeof value === typeof checked) return checked;

  const within = (member: unknown, key: string | number) =>
    withEarlierDefaults(member, memberOf(given, key), memberOf(checked, key));
  if (Array.isArray(value)) return value.map(within);
  if (!isJsonObject(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, within(member, key)]));
}

function memberOf(value: Json | undefined, key: string | number): Json | undefined {
  if (Array.isArray(value)) return value[Number(key)];
  return isJsonObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}
