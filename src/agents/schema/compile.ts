import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import { z } from "zod";
import type { Json, JsonObject } from "../../core/body.js";
import { messageOf } from "../../core/errors.js";
import { isJsonObject, parseJson, stringifyJson } from "../../core/json.js";
import { withDefaults } from "./defaults.js";
import { normaliseSchema } from "./normalise.js";
import type { TimeLimit } from "./time-limit.js";
import { type Validator, validatorFor } from "./validator.js";
import { describeIssues, jsonSchemaOfZod, parseWithZod } from "./zod-input.js";

export type Outcome = { value: unknown; faults?: undefined } | { faults: string[] };

export interface CompiledInput {
  jsonSchema: JsonObject;
  /** Whether `prepare` gives a check that knows an `ExactNumber` for a number. */
  takesExactNumbers: boolean;
  /** Does what should not count against the time limit, and gives the check. */
  prepare(): (input: Json, limit: TimeLimit) => Outcome | Promise<Outcome>;
}

/** What the AI SDK's `jsonSchema()` and `zodSchema()` return. */
interface SdkSchema {
  jsonSchema: object;
  validate?(value: unknown): SdkResult | PromiseLike<SdkResult>;
}
type SdkResult = { success: true; value: unknown } | { success: false; error: Error };

type StandardSchema = StandardSchemaV1 & Partial<StandardJSONSchemaV1>;

const compiledInputs = new WeakMap<object, CompiledInput>();

/** Throws, in words that follow the schema's name, if calls could not be checked against it. */
export function compileInput(schema: object): CompiledInput {
  let compiled = compiledInputs.get(schema);
  if (!compiled) {
    compiled = compile(schema);
    compiledInputs.set(schema, compiled);
  }
  return compiled;
}

function compile(schema: object): CompiledInput {
  if (schema instanceof z.core.$ZodType) {
    return withOwnCheck(jsonSchemaOfZod(schema), (input, limit) => parseWithZod(schema, input, limit));
  }
  if (Symbol.for("vercel.ai.schema") in schema) return compileSdkSchema(schema as SdkSchema);
  return isJsonSchema(schema) ? compileJsonSchema(schema) : compileStandardSchema(schema as StandardSchema);
}

/** Tells a JSON Schema from the schemas of libraries. */
export function isJsonSchema(schema: object): boolean {
  if (Symbol.for("vercel.ai.schema") in schema || "safeParse" in schema) return false;
  // The JSON Schema that `z.toJSONSchema` returns has a hidden `~standard` too.
  const isHidden = Object.getOwnPropertyDescriptor(schema, "~standard")?.enumerable === false;
  return !("~standard" in schema) || (isHidden && Object.getPrototypeOf(schema) === Object.prototype);
}

function compileSdkSchema({ jsonSchema, validate }: SdkSchema): CompiledInput {
  if (jsonSchema instanceof Promise) throw new Error("must not be a promise: await it before jsonSchema()");
  if (!validate) return compileJsonSchema(jsonSchema);
  return withOwnCheck(jsonSchema, async (input, limit) => {
    const result = await limit(() => validate(input));
    return result.success ? { value: result.value } : { faults: [messageOf(result.error)] };
  });
}

function compileStandardSchema({ "~standard": standard }: StandardSchema): CompiledInput {
  if (!standard?.jsonSchema) throw new Error("must be a zod 4 schema or a JSON Schema");
  return withOwnCheck(standard.jsonSchema.input({ target: "draft-2020-12" }), async (input, limit) => {
    const result = await limit(() => standard.validate(input));
    return result.issues ? { faults: describeIssues(result.issues) } : { value: result.value };
  });
}

function withOwnCheck(described: object, check: ReturnType<CompiledInput["prepare"]>): CompiledInput {
  return { jsonSchema: readSchema(described), takesExactNumbers: false, prepare: () => check };
}

function compileJsonSchema(schema: object): CompiledInput {
  const jsonSchema = readSchema(schema);
  const key = stringifyJson(jsonSchema);
  const fill = (input: Json) => (key.includes('"default":') ? withDefaults(input, jsonSchema) : input);
  const prepare: CompiledInput["prepare"] = () => {
    const validate = validatorFor(jsonSchema, key);
    return (input, limit) => limit(() => check(validate, fill(input), input));
  };
  prepare();
  return { jsonSchema, takesExactNumbers: true, prepare };
}

/** A default that breaks the schema is no reason to refuse a call that is valid without it. */
function check(validate: Validator, filled: Json, given: Json): Outcome {
  const faults = validate(filled);
  if (faults.length === 0) return { value: filled };
  return filled !== given && validate(given).length === 0 ? { value: given } : { faults };
}

function readSchema(schema: object): JsonObject {
  const document = parseJson(stringifyJson(schema, { replacer: refuseZod }));
  if (!isJsonObject(document)) throw new Error("must be a zod schema or a JSON Schema");
  return normaliseSchema(document);
}

export function refuseZod(_key: string, value: unknown): unknown {
  if (value instanceof z.core.$ZodType) throw new Error("must be wrapped in z.object()");
  return value;
}
