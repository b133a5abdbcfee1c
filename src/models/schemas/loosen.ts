import type { Json, JsonObject } from "../../core/body.js";
import { stringifyJson } from "../../core/json.js";
import { listOr, mapValues, objectOr, targetOf } from "../../core/json-schema.js";

/** Adds to a schema's description what its provider would not take as keywords. */
export function withWords(schema: JsonObject, keywords: JsonObject): JsonObject {
  if (Object.keys(keywords).length === 0) return schema;
  const description = `${schema.description ?? ""}\nJSON Schema: ${stringifyJson(keywords)}`.trim();
  return { ...schema, description };
}

/** Keeps the keywords that `isTaken` accepts, and tells the others in words. */
export function keepOnly(schema: JsonObject, isTaken: (keyword: string, value: Json) => boolean): JsonObject {
  const entries = Object.entries(schema);
  const told = entries.filter((entry) => !isTaken(...entry));
  return withWords(Object.fromEntries(entries.filter((entry) => isTaken(...entry))), Object.fromEntries(told));
}

/** One schema that takes all that any of these takes. */
export function anyOf(schemas: Json[]): Json {
  const distinct = [...new Map(schemas.map((schema) => [stringifyJson(schema), schema])).values()];
  return distinct.length > 1 ? { anyOf: distinct } : (distinct[0] ?? {});
}

/** Makes one schema of several that all apply. Where two set a keyword, the first wins, which only loosens it. */
function merged(schemas: JsonObject[]): JsonObject {
  const all: JsonObject = Object.assign({}, ...schemas, ...schemas.toReversed());
  if (all.properties) {
    const lists = schemas.map(({ properties }) => objectOr(properties));
    all.properties = mapValues(Object.assign({}, ...lists), (_, name) => {
      const own = lists.filter((list) => Object.hasOwn(list, name)).map((list) => list[name] as Json);
      return own.length > 1 ? { allOf: own } : (own[0] as Json);
    });
  }
  if (all.required) all.required = [...new Set(schemas.flatMap(({ required }) => listOr(required)))];
  // It spoke of its own schema's properties alone.
  if (schemas.length > 1 && all.additionalProperties === false) delete all.additionalProperties;
  return all;
}

/** Folds a schema's `$ref` and `allOf` into it. */
export function folded(schema: Json, root: JsonObject, seen = new Set<Json>()): JsonObject {
  if (seen.has(schema)) return {};
  seen.add(schema);
  const { $ref, allOf, $defs: _, ...own } = objectOr(schema);
  const parts = [...($ref ? [targetOf(root, $ref)] : []), ...listOr(allOf)];
  return parts.length === 0 ? own : merged([own, ...parts.map((part) => folded(part, root, seen))]);
}

/** No provider takes a choice at the top. The object gets every choice's properties, and the choices in words. */
export function asOneObject(root: JsonObject): JsonObject {
  const seen = new Set<Json>();
  function flatten(schema: Json): JsonObject {
    if (seen.has(schema)) return {};
    seen.add(schema);
    const { anyOf: some, oneOf: one, ...own } = folded(schema, root);
    const choices = [...listOr(some), ...listOr(one)].map(flatten);
    if (choices.length === 0) return own;
    const lists = choices.map(({ properties }) => objectOr(properties));
    const properties = mapValues(Object.assign({}, ...lists), (_, name) =>
      anyOf(lists.filter((list) => Object.hasOwn(list, name)).map((list) => list[name] as Json)),
    );
    const required = listOr(choices[0]?.required).filter((name) =>
      choices.every((choice) => listOr(choice.required).includes(name)),
    );
    const whole = merged([own, { properties, ...(required.length > 0 && { required }) }]);
    return withWords(whole, { [one ? "oneOf" : "anyOf"]: choices.map(outline) });
  }
  const object = keepOnly(flatten(root), (keyword) => !["enum", "const", "not"].includes(keyword));
  return { properties: {}, ...object, type: "object" };
}

/** What tells a choice from the others, without the detail that the object's properties have. */
function outline({ description, properties, required }: JsonObject): JsonObject {
  const fixed = mapValues(objectOr(properties), (property) =>
    Object.fromEntries(Object.entries(objectOr(property)).filter(([keyword]) => ["const", "enum"].includes(keyword))),
  );
  return { ...(description && { description }), properties: fixed, ...(required && { required }) };
}
