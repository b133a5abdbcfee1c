// What agent_create checks a stored config against: the zod schemas of the settings, as a small kind of JSON Schema.
// What that cannot say, such as a refinement, is left to the worker.
import { existsSync, readdirSync } from "node:fs";
import { z } from "zod";
import { schemasWith } from "../../dist/agents/config.js";
import { narrowedSettings } from "../../dist/agents/stored-config.js";
import { providers } from "../../dist/models/providers.js";

export const path = "sql/configs/config_schema.sql";

const keywords = "type enum minimum maximum minLength maxLength minItems maxItems maxSchemaLength required not";

/** Those of the folders that have been built. Not through all.js, which may be just as stale as this file. */
async function declarations() {
  const entries = readdirSync(new URL("../../src/capabilities/", import.meta.url), { withFileTypes: true });
  const built = entries.map(({ name }) => new URL(`../../dist/capabilities/${name}/index.js`, import.meta.url));
  const modules = await Promise.all(built.filter((url) => existsSync(url)).map((url) => import(url)));
  return modules.flatMap((module) => module.default.settings ?? []);
}

function annotate({ zodSchema, jsonSchema }) {
  const { type, checks = [] } = zodSchema._zod.def;
  // A `z.custom` stands for what JSON cannot hold, such as a function, unless its `meta` gives it a type.
  if (type === "custom" && !jsonSchema.type) jsonSchema.not = {};

  const { pattern, error } = checks.map(({ _zod }) => _zod.def).find(({ format }) => format === "regex") ?? {};
  // PostgreSQL would read these otherwise, or not at all.
  const isPortable = pattern && !/[^u]/.test(pattern.flags) && !/\\[bBpPku]|\(\?<[^=!]|\d{3},?}/.test(pattern.source);
  if (isPortable) jsonSchema.check = { pattern: pattern.source, mismatch: error?.({}) };
  if (jsonSchema.format === "model") {
    const names = [...providers.keys()];
    const mismatch = `must be "demo", or start with ${names.map((name) => `${name}:`).join(" or ")}`;
    jsonSchema.check = { pattern: `^(demo|(${names.join("|")}):\\S+)$`, mismatch };
  }
}

/** Leaves only what setting_fault reads, with one way to say each thing. */
function reduce(schema) {
  if (typeof schema === "boolean") return schema && {};
  const { type, properties, additionalProperties, items, exclusiveMinimum } = schema;
  const options = Array.isArray(type) ? type.map((one) => ({ ...schema, type: one })) : (schema.anyOf ?? schema.oneOf);
  if (options) {
    const anyOf = options.map(reduce).flatMap((option) => option.anyOf ?? (option.not ? [] : option));
    return anyOf.length > 1 ? { anyOf } : (anyOf[0] ?? { not: {} });
  }
  return {
    ...Object.fromEntries(keywords.split(" ").map((keyword) => [keyword, schema[keyword]])),
    ...schema.check,
    ...("const" in schema && { enum: [schema.const] }),
    ...(exclusiveMinimum !== undefined && { minimum: exclusiveMinimum + (type === "integer" ? 1 : 0) }),
    ...(items && !schema.prefixItems && { items: reduce(items) }),
    ...(additionalProperties !== undefined && { additionalProperties: reduce(additionalProperties) }),
    ...(properties && {
      properties: Object.fromEntries(Object.entries(properties).map(([name, field]) => [name, reduce(field)])),
    }),
  };
}

export function storedConfigSchema(settings) {
  const stored = schemasWith(settings).definition.extend(narrowedSettings.shape).partial();
  return reduce(z.toJSONSchema(stored, { io: "input", unrepresentable: "any", override: annotate }));
}

/** Fills lines of 120 columns, and breaks only where JSON allows it. */
function wrap(name, schema) {
  const lines = [`  "${name}":`];
  for (const piece of JSON.stringify(schema, null, 1).replaceAll("'", "''").split(/\n */)) {
    const gap = /[:,]$/.test(lines.at(-1)) ? " " : "";
    if (lines.at(-1).length + piece.length < (/^[\]}]/.test(piece) ? 119 : 110)) lines[lines.length - 1] += gap + piece;
    else lines.push(`    ${piece}`);
  }
  return lines.join("\n");
}

export async function generate() {
  const { properties } = storedConfigSchema(await declarations());
  const names = Object.keys(properties).sort();
  return `-- Written by \`npm run generate\`, from the zod schemas of an agent's settings. Do not edit.
create or replace function yoke_private.config_schema() returns jsonb
language sql immutable
return '{"type": "object", "additionalProperties": false, "properties": {
${names.map((name) => wrap(name, properties[name])).join(",\n")}
}}'::jsonb;
`;
}
