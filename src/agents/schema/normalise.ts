import type { Json, JsonObject } from "../../core/body.js";
import { isJsonObject } from "../../core/json.js";
import { listOr, mapSubschemas, objectOr, targetOf, typesOf } from "../../core/json-schema.js";
import { inLatestDraft } from "./dialects.js";

/** What only serves to find a schema, and `$async`, with which ajv would answer every input with a promise. */
const dropped = /^(id|definitions|\$(schema|id|defs|anchor|dynamicAnchor|recursiveAnchor|vocabulary|async))$/;
const refKeywords = new Set(["$ref", "$dynamicRef", "$recursiveRef"]);
const sameValueKeywords = new Set(["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas"]);

/**
 * The one form in which the rest of Yoke meets a tool's schema: draft 2020-12, of an object, with all that it refers
 * to under its own `$defs`. Throws for a schema that no call could be checked against.
 */
export function normaliseSchema(document: JsonObject): JsonObject {
  const names = new Map<Json, string>();
  const $defs: JsonObject = {};

  function refTo(ref: string): string {
    const target = resolve(document, ref);
    if (target === document) return "#";
    let name = names.get(target);
    if (name === undefined) {
      name = /[a-z][\w-]{0,63}$/i.exec(ref.slice(-64))?.[0] ?? "schema";
      while (Object.hasOwn($defs, name)) name += `_${names.size}`;
      names.set(target, name);
      $defs[name] = true;
      $defs[name] = normalise(target);
    }
    return `#/$defs/${name}`;
  }

  function normalise(schema: Json): Json {
    if (!isJsonObject(schema)) return schema;
    const kept = Object.entries(schema)
      .filter(([keyword]) => !dropped.test(keyword))
      .map(([keyword, value]) => [refKeywords.has(keyword) ? "$ref" : keyword, value]);
    const result = mapSubschemas(inLatestDraft(Object.fromEntries(kept)), normalise);
    return typeof result.$ref === "string" ? { ...result, $ref: refTo(result.$ref) } : result;
  }

  const root = { ...objectOr(normalise(document)), ...(names.size > 0 && { $defs }) };
  refuseCircles(root);
  if (!admitsObject(root, root)) throw new Error("must describe an object, since models pass named arguments");
  return { properties: {}, ...root, type: "object" };
}

function resolve(document: JsonObject, ref: string): Json {
  const [address = "", fragment = ""] = ref.split("#").map(decodeURIComponent);
  const isPointer = fragment === "" || fragment.startsWith("/");
  const hasId = ({ $id, id }: JsonObject) =>
    [$id, id].some((own) => typeof own === "string" && `/${own.replace(/#$/, "")}`.endsWith(`/${address}`));
  const hasAnchor = ({ $anchor, $dynamicAnchor, $id, id }: JsonObject) =>
    [$anchor, $dynamicAnchor].includes(fragment) || [$id, id].includes(`#${fragment}`);

  let target = address === "" ? document : find(document, hasId);
  if (!isPointer) target = find(target, hasAnchor);
  for (const step of isPointer ? fragment.split("/").slice(1) : []) {
    const key = step.replaceAll("~1", "/").replaceAll("~0", "~");
    target = target && Object.hasOwn(Object(target), key) ? (target as JsonObject)[key] : undefined;
  }
  if (target === undefined) throw new Error(`has the $ref ${JSON.stringify(ref)}, which names nothing in the schema`);
  return target;
}

function find(value: Json | undefined, isWanted: (schema: JsonObject) => boolean): Json | undefined {
  if (isJsonObject(value) && isWanted(value)) return value;
  for (const member of isJsonObject(value) ? Object.values(value) : listOr(value)) {
    const found = find(member, isWanted);
    if (found) return found;
  }
  return undefined;
}

/** A schema may refer to itself for a part of its value. For the same value, the check would never end. */
function refuseCircles(root: JsonObject): void {
  const states = new Map<Json, "open" | "done">();
  function follow(schema: Json): Json {
    if (!isJsonObject(schema) || states.get(schema) === "done") return schema;
    if (states.has(schema)) throw new Error("has a $ref that leads back to itself");
    states.set(schema, "open");
    if (schema.$ref !== undefined) follow(targetOf(root, schema.$ref));
    mapSubschemas(schema, (subschema, keyword) => (sameValueKeywords.has(keyword) ? follow(subschema) : subschema));
    states.set(schema, "done");
    return schema;
  }
  for (const schema of [root, ...Object.values(objectOr(root.$defs))]) follow(schema);
}

function admitsObject(schema: Json, root: JsonObject, known = new Map<Json, boolean>()): boolean {
  if (!isJsonObject(schema)) return schema !== false;
  if (schema.type !== undefined) return typesOf(schema).includes("object");
  function admits(branch: Json): boolean {
    if (!known.has(branch)) known.set(branch, admitsObject(branch, root, known));
    return known.get(branch) === true;
  }
  return (
    (schema.$ref === undefined || admits(targetOf(root, schema.$ref))) &&
    listOr(schema.allOf).every(admits) &&
    [schema.anyOf, schema.oneOf].every((branches) => !Array.isArray(branches) || branches.some(admits))
  );
}
