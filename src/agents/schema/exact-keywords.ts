import type { FuncKeywordDefinition } from "ajv";
import type { DataValidateFunction } from "ajv/dist/types/index.js";
import type { Json, JsonObject } from "../../core/body.js";
import { ExactNumber, holdsExactNumber, stringifyJson } from "../../core/json.js";
import { mapValues } from "../../core/json-schema.js";
import { compare, fingerprint, isMultiple, type JsonNumber } from "./exact-values.js";

const originals = new WeakMap<object, Json>();

/** ajv knows only JavaScript's numbers, so it gets a copy with those. The keywords below look at the original. */
export function forAjv(value: Json): Json {
  if (value instanceof ExactNumber) return Number(value.digits);
  if (!holdsExactNumber(value)) return value;
  const copy = Array.isArray(value) ? value.map(forAjv) : mapValues(value as JsonObject, forAjv);
  originals.set(copy, value);
  return copy;
}

function originalOf(copy: Json, parent: object | undefined, key: string | number | undefined): Json {
  if (typeof copy !== "number") return (typeof copy === "object" && copy && originals.get(copy)) || copy;
  return (originals.get(parent as object) as JsonObject | undefined)?.[key as string] ?? copy;
}

function exactKeyword(
  keyword: string,
  type: FuncKeywordDefinition["type"],
  demand: (setting: string) => string,
  testFor: (setting: Json) => (value: Json) => boolean,
): FuncKeywordDefinition {
  return {
    keyword,
    type,
    compile(copy, parent) {
      const setting = originalOf(copy, parent, keyword);
      const [passes, message] = [testFor(setting), `must ${demand(stringifyJson(setting))}`];
      const validate: DataValidateFunction = (value, place) => {
        if (passes(originalOf(value, place?.parentData, place?.parentDataProperty))) return true;
        validate.errors = [{ keyword, message, params: {} }];
        return false;
      };
      return validate;
    },
  };
}

function numeric(keyword: string, words: string, holds: (value: JsonNumber, setting: JsonNumber) => boolean) {
  return exactKeyword(
    keyword,
    "number",
    (setting) => `be ${words} ${setting}`,
    (setting) => (value) => holds(value as JsonNumber, setting as JsonNumber),
  );
}

function isAmong(choices: Json[]): (value: Json) => boolean {
  const known = new Set(choices.map(fingerprint));
  return (value) => known.has(fingerprint(value));
}

/** Goes beside `type: "integer"`, which takes 9007199254740993.5 for a whole number. */
export const wholeKeyword = "yokeMultipleOf";

/** They replace ajv's own, which compare rounded numbers and take quadratic time over a list's items. */
export const exactKeywords: FuncKeywordDefinition[] = [
  numeric("minimum", "at least", (value, limit) => compare(value, limit) >= 0),
  numeric("maximum", "at most", (value, limit) => compare(value, limit) <= 0),
  numeric("exclusiveMinimum", "more than", (value, limit) => compare(value, limit) > 0),
  numeric("exclusiveMaximum", "less than", (value, limit) => compare(value, limit) < 0),
  numeric("multipleOf", "a multiple of", isMultiple),
  numeric(wholeKeyword, "a multiple of", isMultiple),
  exactKeyword(
    "const",
    undefined,
    (only) => `be ${only}`,
    (only) => isAmong([only]),
  ),
  exactKeyword(
    "enum",
    undefined,
    (choices) => `be one of ${choices}`,
    (choices) => isAmong(choices as Json[]),
  ),
  exactKeyword(
    "uniqueItems",
    "array",
    () => "not hold an item twice",
    (isWanted) => (items) => !isWanted || new Set((items as Json[]).map(fingerprint)).size === (items as Json[]).length,
  ),
];
