import type { Json, JsonObject } from "../../core/body.js";
import { ExactNumber } from "../../core/json.js";
import { listOr, mapValues, objectOr, typesOf } from "../../core/json-schema.js";
import { anyOf, asOneObject, folded, keepOnly, withWords } from "./loosen.js";

/** References are written out, which for a tree or a web of them has no end, so deeper parts are left open. */
const maxSchemas = { byReference: 500, inAll: 5000 };
const maxRepeats = 2;
const maxDepth = 32;

const scalars = ["string", "number", "boolean"].map((type) => ({ type }));
const anyItem = { anyOf: [...scalars, { type: "object" }, { type: "null" }] };
const anyValue = { anyOf: [...anyItem.anyOf, { type: "array", items: anyItem }] };

/** The keywords that concern one type alone. */
const keywordsOf = new Map<Json, RegExp>([
  ["object", /[pP]ropert|^required$|^dependent/],
  ["array", /[iI]tems$|[cC]ontains$/],
  ["string", /Length$|^pattern$/],
  ["number", /imum$|^multipleOf$/],
]);
const notes = /^(title|\$comment|x-.*)$/;

/**
 * For Gemini, which reads a schema into a fixed record, and for local servers, which turn it into a grammar. They get
 * only what all of them take: one type, an object's properties, a list's items, strings to choose from, and `anyOf`.
 */
export function plainSchema(root: JsonObject): JsonObject {
  let count = 0;

  function shape(given: Json, path: Json[], depth: number): JsonObject {
    const refs = [given, ...listOr(objectOr(given).allOf)].flatMap((part) => objectOr(part).$ref ?? []);
    const repeats = refs.some((ref) => path.filter((outer) => outer === ref).length >= maxRepeats);
    const isFull = ++count > (refs.length > 0 ? maxSchemas.byReference : maxSchemas.inAll);
    if (repeats || isFull || depth > maxDepth) return leftOpen(folded(given, root));
    const inner = (schema: Json) => shape(schema, [...path, ...refs], depth + 1);

    const { anyOf: some, oneOf: one, description, default: fallback, ...own } = folded(given, root);
    const choices = listOr(some ?? one).map((choice) =>
      Object.keys(own).some((keyword) => !notes.test(keyword)) ? { ...own, allOf: [choice] } : choice,
    );
    const shapes = choices.length > 0 ? choices.map(inner) : typesIn(own).map((type) => ofType(type, own, inner));
    // Gemini takes no keyword beside `anyOf`, so the first choice has the words.
    const [first = {}, ...others] = shapes.flatMap((choice) => listOr(choice.anyOf ?? [choice])).map(objectOr);
    const words = [description, first.description].filter(Boolean).join("\n");
    const described = withWords(
      { ...first, ...(words && { description: words }) },
      fallback === undefined ? {} : { default: fallback },
    );
    return anyOf([described, ...others]) as JsonObject;
  }

  return { properties: {}, ...shape(asOneObject(root), [], 0) };
}

function leftOpen({ type }: JsonObject): JsonObject {
  return typeof type === "string" && type !== "array" ? { type } : anyValue;
}

/** The types that a schema names or implies. `undefined` stands for any. */
function typesIn(schema: JsonObject): (Json | undefined)[] {
  if (schema.type !== undefined) return typesOf(schema);
  const values = "const" in schema ? [schema.const as Json] : listOr(schema.enum);
  if (values.length > 0) return [...new Set(values.map(typeOf))];
  return [schema.properties ? "object" : (schema.items ?? schema.prefixItems) ? "array" : undefined];
}

function typeOf(value: Json): string {
  if (value === null || Array.isArray(value)) return value ? "array" : "null";
  return value instanceof ExactNumber ? "number" : typeof value;
}

function ofType(type: Json | undefined, schema: JsonObject, inner: (schema: Json) => JsonObject): JsonObject {
  if (type === "null") return { type };
  const kind = type === "integer" ? "number" : type;
  const applies = (keyword: string) =>
    !notes.test(keyword) && [...keywordsOf].every(([other, own]) => other === kind || !own.test(keyword));
  const { properties, required, items, ...rest } = Object.fromEntries(
    Object.entries(schema).filter(([keyword]) => applies(keyword)),
  );
  if (type === undefined) return { anyOf: anyValue.anyOf.map((choice, at) => (at ? choice : withWords(choice, rest))) };

  const result: JsonObject = { ...rest, type };
  if (type === "string") {
    if (typeof result.const === "string") result.enum = [result.const];
    if (result.enum) result.enum = listOr(result.enum).filter((value) => typeof value === "string");
    delete result.const;
  }
  if (result.additionalProperties === false) delete result.additionalProperties;
  // Gemini refuses to require a property that is not listed.
  const unlisted = listOr(required).filter((name) => !Object.hasOwn(objectOr(properties), String(name)));
  const all = { ...objectOr(properties), ...Object.fromEntries(unlisted.map((name) => [name, {}])) };
  if (Object.keys(all).length > 0) result.properties = mapValues(all, inner);
  if (required) result.required = required;
  if (type === "array") result.items = inner(itemSchema(listOr(rest.prefixItems), items, rest.maxItems));
  return keepOnly(result, isTaken);
}

function itemSchema(places: Json[], items: Json | undefined, maxItems: Json | undefined): Json {
  const hasMore = items !== false && maxItems !== places.length;
  return anyOf(hasMore ? [...places, items ?? {}] : places);
}

function isTaken(keyword: string, value: Json): boolean {
  if (keyword === "enum") return listOr(value).length > 0 && listOr(value).every((v) => typeof v === "string" && v);
  if (keyword === "minimum" || keyword === "maximum") return typeof value === "number";
  return ["type", "properties", "required", "items"].includes(keyword);
}
