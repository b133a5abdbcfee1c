import type { Json, JsonObject } from "../../core/body.js";
import { isJsonObject, mapLeaves } from "../../core/json.js";
import { listOr, mapValues, objectOr, targetOf } from "../../core/json-schema.js";

/** A copy of an input, with the `default` of each property that it leaves out. */
export function withDefaults(input: Json, root: JsonObject): Json {
  const partsOf = ({ $ref, allOf }: JsonObject) => [...($ref ? [targetOf(root, $ref)] : []), ...listOr(allOf)];

  function defaultOf(schema: Json): Json | undefined {
    if (!isJsonObject(schema)) return undefined;
    return "default" in schema ? schema.default : partsOf(schema).map(defaultOf)[0];
  }

  function fill(given: Json, schema: Json | undefined): Json {
    if (!isJsonObject(schema) || !(Array.isArray(given) || isJsonObject(given))) return given;
    // Of several choices, nobody knows whose defaults apply. That does not hold for "this or null".
    const choices = listOr(schema.anyOf ?? schema.oneOf).filter((choice) => objectOr(choice).type !== "null");
    const value = [...partsOf(schema), ...(choices.length === 1 ? choices : [])].reduce<Json>(fill, given);
    if (Array.isArray(value))
      return value.map((item, at) => fill(item, listOr(schema.prefixItems)[at] ?? schema.items));

    const properties = objectOr(schema.properties);
    const missing = Object.entries(properties).flatMap(([name, property]) => {
      const fallback = Object.hasOwn(value as JsonObject, name) ? undefined : defaultOf(property);
      // Python's generators write `default: null` for what may simply be left out.
      if (fallback === undefined || (fallback === null && !listOr(schema.required).includes(name))) return [];
      return [[name, mapLeaves(fallback, (leaf) => leaf)]];
    });
    const filled = mapValues(value as JsonObject, (member, name) =>
      fill(member, Object.hasOwn(properties, name) ? properties[name] : schema.additionalProperties),
    );
    return { ...filled, ...Object.fromEntries(missing) };
  }

  return fill(input, root);
}
