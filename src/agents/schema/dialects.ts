import type { Json, JsonObject } from "../../core/body.js";
import { isJsonObject } from "../../core/json.js";
import { listOr, objectOr, typesOf } from "../../core/json-schema.js";

/** Rewrites one schema's own keywords from an older draft, or from OpenAPI, to draft 2020-12. */
export function inLatestDraft(given: JsonObject): JsonObject {
  const schema = Object.fromEntries(Object.entries(given).filter(([keyword, value]) => says(keyword, value)));
  for (const upgrade of [exclusiveBounds, tuples, dependencies, requiredFlags]) upgrade(schema);
  return withNullable(schema);
}

const notes: Record<string, (value: Json) => boolean> = {
  title: (value) => typeof value === "string",
  description: (value) => typeof value === "string",
  examples: Array.isArray,
};

/** Generators write null for a keyword that is not set, and a malformed note is no reason to refuse a tool. */
function says(keyword: string, value: Json): boolean {
  if (Object.hasOwn(notes, keyword)) return notes[keyword]?.(value) === true;
  return value !== null || keyword === "const" || keyword === "default";
}

/** In draft 4 these are flags on `minimum` and `maximum`. */
function exclusiveBounds(schema: JsonObject): void {
  for (const [flag, bound] of Object.entries({ exclusiveMinimum: "minimum", exclusiveMaximum: "maximum" })) {
    const [isExclusive, limit] = [schema[flag], schema[bound]];
    if (typeof isExclusive === "boolean") delete schema[flag];
    if (isExclusive !== true || limit === undefined) continue;
    schema[flag] = limit;
    delete schema[bound];
  }
}

function tuples(schema: JsonObject): void {
  const { items, additionalItems } = schema;
  delete schema.additionalItems;
  if (!Array.isArray(items)) return;
  delete schema.items;
  if (items.length > 0) schema.prefixItems = items;
  if (additionalItems !== undefined) schema.items = additionalItems;
}

function dependencies(schema: JsonObject): void {
  for (const [name, needs] of Object.entries(objectOr(schema.dependencies))) {
    const keyword = Array.isArray(needs) ? "dependentRequired" : "dependentSchemas";
    schema[keyword] = { ...objectOr(schema[keyword]), [name]: needs };
  }
  delete schema.dependencies;
}

/** In draft 3 a property says of itself that it is required. */
function requiredFlags(schema: JsonObject): void {
  if (typeof schema.required === "boolean") delete schema.required;
  if (schema.required !== undefined && !Array.isArray(schema.required)) return;
  const flagged = Object.entries(objectOr(schema.properties)).flatMap(([name, property]) =>
    isJsonObject(property) && property.required === true ? [name] : [],
  );
  if (schema.required || flagged.length > 0) schema.required = [...new Set([...listOr(schema.required), ...flagged])];
}

function withNullable({ nullable, ...schema }: JsonObject): JsonObject {
  if (nullable !== true) return schema;
  if (["$ref", "allOf", "anyOf", "oneOf", "const"].some((keyword) => keyword in schema)) {
    const { description, default: fallback, ...rest } = schema;
    return {
      ...(description !== undefined && { description }),
      ...(fallback !== undefined && { default: fallback }),
      anyOf: [rest, { type: "null" }],
    };
  }
  if (schema.type !== undefined) schema.type = [...new Set([...typesOf(schema), "null"])];
  if (Array.isArray(schema.enum)) schema.enum = [...new Set([...schema.enum, null])];
  return schema;
}
