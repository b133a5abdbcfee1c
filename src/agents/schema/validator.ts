import { createRequire } from "node:module";
import { domainToASCII } from "node:url";
import type { ErrorObject, Format, Options } from "ajv";
import type { Ajv2020 } from "ajv/dist/2020.js";
import { LRUCache } from "lru-cache";
import type { Json, JsonObject } from "../../core/body.js";
import { isJsonObject, stringifyJson } from "../../core/json.js";
import { mapSubschemas, objectOr, typesOf } from "../../core/json-schema.js";
import { exactKeywords, forAjv, wholeKeyword } from "./exact-keywords.js";

/** Gives what is wrong with an input: nothing, if it fits. */
export type Validator = (input: Json) => string[];

/** Every agent that lists a tool of the database has its own copy of the schema, so they are kept by their text. */
const validators = new LRUCache<string, Validator>({
  max: 500,
  maxSize: 4_000_000,
  sizeCalculation: (_, text) => text.length,
});

/** Takes a normalised schema. Throws if it is not a valid one. */
export function validatorFor(schema: JsonObject, key = stringifyJson(schema)): Validator {
  let validator = validators.get(key);
  if (!validator) {
    validator = compile(schema);
    validators.set(key, validator);
  }
  return validator;
}

function compile(schema: JsonObject): Validator {
  library ??= loadLibrary();
  const { Ajv, options, checker } = library;
  const copy = forAjv(withWholeNumbers(schema)) as JsonObject;
  if (!checker.validateSchema(copy)) {
    const [first] = checker.errors ?? [];
    throw new Error(`is not a valid JSON Schema: ${first?.instancePath} ${first?.message}`);
  }
  // An instance never forgets what it has compiled, so each schema has its own.
  const ajv = new Ajv({ ...options, meta: false, validateSchema: false });
  for (const definition of exactKeywords) ajv.removeKeyword(definition.keyword as string).addKeyword(definition);
  const validate = ajv.compile(copy);
  return (input) => {
    const faults = validate(forAjv(input)) ? [] : (validate.errors ?? []).slice(0, 20).map(describe);
    validate.errors = null;
    return faults;
  };
}

function withWholeNumbers(schema: Json): Json {
  if (!isJsonObject(schema)) return schema;
  const types = typesOf(schema);
  const isWhole = types.includes("integer") && !types.includes("number");
  return { ...mapSubschemas(schema, withWholeNumbers), ...(isWhole && { [wholeKeyword]: 1 }) };
}

function describe({ instancePath, keyword, message, params }: ErrorObject): string {
  const { missingProperty, additionalProperty, unevaluatedProperty, type } = objectOr(params);
  const unwanted = additionalProperty ?? unevaluatedProperty;
  const place = `input${instancePath}`;
  if (keyword === "required") return `${place}: lacks the required property ${JSON.stringify(missingProperty)}`;
  if (keyword === "type") return `${place}: has the wrong type. Expected ${JSON.stringify(type)}`;
  return `${place}: ${unwanted === undefined ? message : `must not have the property ${JSON.stringify(unwanted)}`}`;
}

/** JSON Schema asks for Unicode mode, which refuses much that people write, such as `[\w-.]` and `\-`. */
function regExp(pattern: string): RegExp {
  try {
    return new RegExp(pattern, "u");
  } catch {
    return new RegExp(pattern);
  }
}

let library: { Ajv: typeof Ajv2020; options: Options; checker: Ajv2020 } | undefined;

/** On first use, since most programs have only zod schemas, or no tools. */
function loadLibrary(): NonNullable<typeof library> {
  const require = createRequire(import.meta.url);
  const Ajv: typeof Ajv2020 = require("ajv/dist/2020.js").Ajv2020;
  const formats: Record<string, Format> = require("ajv-formats/dist/formats.js").fullFormats;
  // An international format is its ASCII twin, once the text is in ASCII.
  const twinOf = (name: string, toAscii: (text: string) => string) => {
    const format = formats[name] as RegExp | ((text: string) => boolean);
    return (text: string) => (format instanceof RegExp ? format.test(toAscii(text)) : format(toAscii(text)));
  };
  const asLetters = (text: string) => text.replace(/[^\0-\x9f]/g, "x");
  const options: Options = {
    strict: false,
    logger: false,
    allErrors: true,
    ownProperties: true,
    inlineRefs: false,
    code: { optimize: false, regExp: Object.assign(regExp, { code: "regExp" }) },
    formats: {
      ...formats,
      iri: twinOf("uri", asLetters),
      "iri-reference": twinOf("uri-reference", asLetters),
      "idn-email": twinOf("email", asLetters),
      "idn-hostname": twinOf("hostname", domainToASCII),
    },
  };
  return { Ajv, options, checker: new Ajv({ strict: false, validateFormats: false, code: { optimize: false } }) };
}
