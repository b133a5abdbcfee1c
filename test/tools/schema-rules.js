// What each family of providers refuses in a tool's schema. Each function gives its complaints.
import { Ajv2020 } from "ajv/dist/2020.js";

const ajv = new Ajv2020({ strict: false, validateFormats: false });

function schemasIn(schema) {
  if (typeof schema !== "object") return [];
  const { properties = {}, $defs = {}, anyOf = [], oneOf = [], allOf = [], prefixItems = [] } = schema;
  const inner = [...Object.values(properties), ...Object.values($defs), anyOf, oneOf, allOf, prefixItems];
  return [schema, ...[...inner, schema.items, schema.additionalProperties].flat().flatMap(schemasIn)];
}

const complaints = (schema, rule) => schemasIn(schema).flatMap(rule).filter(Boolean);

function isRegExp(pattern) {
  try {
    return Boolean(new RegExp(pattern, "u"));
  } catch {
    return false;
  }
}

function atTop(schema) {
  const found = ["oneOf", "anyOf", "allOf", "enum", "not"].filter((keyword) => keyword in schema);
  return [
    ...(schema.type === "object" && schema.properties ? [] : ["is no object with properties"]),
    ...found.map((keyword) => `has ${keyword} at the top level`),
    ...(ajv.validateSchema(schema) ? [] : ["is not draft 2020-12"]),
    ...complaints(schema, ({ $ref = "#" }) => $ref !== "#" && !schema.$defs?.[$ref.slice(8)] && `lacks ${$ref}`),
  ];
}

export const anthropic = (schema) => [
  ...atTop(schema),
  ...complaints(schema, ({ properties = {}, pattern = "" }) => [
    ...Object.keys(properties).map((name) => !/^[\w.-]{1,64}$/.test(name) && `has the key ${name}`),
    !isRegExp(pattern) && "has a bad pattern",
  ]),
];

const lacksItems = ({ type, items }) =>
  [type].flat().includes("array") && items?.constructor !== Object && "has a list with no items";

export const openai = (schema) => [
  ...atTop(schema),
  ...complaints(schema, (part) => [lacksItems(part), /\\p\{|\\w-\./.test(part.pattern) && "has a bad pattern"]),
];

const geminiFields = ["type", "description", "properties", "required", "items", "enum", "anyOf", "minimum", "maximum"];

export const gemini = (schema, name) => [
  ...atTop(schema),
  ...(/^[a-z_]/i.test(name) ? [] : ["has a bad name"]),
  ...complaints(schema, (part) => [
    ...Object.keys(part).map((keyword) => !geminiFields.includes(keyword) && `has the unknown name ${keyword}`),
    part.anyOf ? Object.keys(part).length > 1 && "has fields beside anyOf" : typeof part.type !== "string" && "no type",
    part.enum?.some((value) => typeof value !== "string" || value === "") && "has an enum that is not of strings",
    part.required?.some((name) => !part.properties?.[name]) && "requires a property that it lacks",
    lacksItems(part),
  ]),
];

export const llamaCpp = (schema) =>
  complaints(schema, ({ pattern, maxLength }) => [
    pattern !== undefined && !/^\^[^\\]*\$$/.test(pattern) && "has a pattern that makes no grammar",
    maxLength >= 2000 && "has too many repetitions",
  ]);
