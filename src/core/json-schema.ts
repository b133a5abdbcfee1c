import type { Json, JsonObject } from "./body.js";
import { isJsonObject } from "./json.js";

/** The keywords of draft 2020-12 that hold schemas, by how they hold them. */
const holdsOne = new Set([
  ...["items", "contains", "unevaluatedItems", "additionalProperties", "propertyNames", "unevaluatedProperties"],
  ...["not", "if", "then", "else", "contentSchema"],
]);
const holdsList = new Set(["allOf", "anyOf", "oneOf", "prefixItems"]);
const holdsNamed = new Set(["properties", "patternProperties", "dependentSchemas", "$defs"]);

/** A copy of a schema, with each schema directly inside it replaced by what `change` makes of it. */
export function mapSubschemas(schema: JsonObject, change: (subschema: Json, keyword: string) => Json): JsonObject {
  return mapValues(schema, (value, keyword) => {
    const each = (subschema: Json) => change(subschema, keyword);
    if (holdsList.has(keyword) && Array.isArray(value)) return value.map(each);
    if (holdsNamed.has(keyword) && isJsonObject(value)) return mapValues(value, each);
    return holdsOne.has(keyword) ? each(value) : value;
  });
}

export function mapValues(object: JsonObject, change: (value: Json, key: string) => Json): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}

/** What a `$ref` names. In a tool's schema it is always `#` or `#/$defs/NAME`. */
export function targetOf(root: JsonObject, ref: Json): Json {
  return ref === "#" ? root : (objectOr(root.$defs)[String(ref).slice("#/$defs/".length)] ?? true);
}

export const objectOr = (value: Json | undefined): JsonObject => (isJsonObject(value) ? value : {});
export const listOr = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);

/** Empty if the schema names no type. */
export const typesOf = ({ type }: JsonObject): Json[] => (type === undefined ? [] : [type].flat());
