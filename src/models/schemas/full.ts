import type { Json, JsonObject } from "../../core/body.js";
import { holdsExactNumber, isJsonObject } from "../../core/json.js";
import { listOr, mapSubschemas, objectOr, typesOf } from "../../core/json-schema.js";
import { anyOf, asOneObject, keepOnly, withWords } from "./loosen.js";

const claudeName = /^[\w.-]{1,64}$/;

/** Patterns are compiled by another language's engine, and these are the forms that all engines read alike. */
const portablePattern = /^(?:\\[dswDSW\W]|\(\?:|\((?!\?)|[^\\(])*$/;
const rangeFromClass = /\\[dswDSW]-[^\]]|\[\^?\]/;
const isPortable = (pattern: string) => portablePattern.test(pattern) && !rangeFromClass.test(pattern);

/** For Anthropic's and OpenAI's models, which take nearly all of draft 2020-12. */
export function fullSchema(root: JsonObject, isClaude: boolean): JsonObject {
  function shape(given: Json): Json {
    if (!isJsonObject(given)) return given;
    const schema = keepOnly(mapSubschemas(given, shape), isTaken);
    // OpenAI wants a schema as the `items` of every list.
    if (typesOf(schema).includes("array") && !isJsonObject(schema.items)) {
      const places = listOr(schema.prefixItems);
      if (schema.items === false) schema.maxItems ??= places.length;
      schema.items = schema.maxItems === places.length ? objectOr(anyOf(places)) : {};
    }
    return isClaude ? withClaudeNames(schema) : schema;
  }
  return shape({ ...asOneObject(root), ...(root.$defs && { $defs: root.$defs }) }) as JsonObject;
}

function isTaken(keyword: string, value: Json): boolean {
  if (keyword === "pattern") return isPortable(String(value));
  if (keyword === "patternProperties") return Object.keys(objectOr(value)).every(isPortable);
  // A provider's package would send one as a string.
  return !holdsExactNumber(value);
}

/** A property that Anthropic refuses for its name is told in words, and the model passes it as an additional one. */
function withClaudeNames(schema: JsonObject): JsonObject {
  const properties = Object.entries(objectOr(schema.properties));
  const refused = properties.filter(([name]) => !claudeName.test(name));
  if (refused.length === 0) return schema;
  const { additionalProperties: _, ...rest } = schema;
  const taken = Object.fromEntries(properties.filter(([name]) => claudeName.test(name)));
  return withWords({ ...rest, properties: taken }, { properties: Object.fromEntries(refused) });
}
