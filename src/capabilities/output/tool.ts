import { z } from "zod";
import { compileInput, isJsonSchema, refuseZod } from "../../agents/schema/compile.js";
import { jsonSchemaOfZod } from "../../agents/schema/zod-input.js";
import type { AgentTool, ToolInput } from "../../agents/tool.js";
import type { Json, JsonObject } from "../../core/body.js";
import { messageOf } from "../../core/errors.js";
import { isJsonObject, parseJson, stringifyJson } from "../../core/json.js";

/** The tool through which a model gives its output. */
export interface OutputTool {
  /** `give_value` takes a value that need not be an object, as `{ value }`. `start_output` knows it by this name. */
  name: "give_output" | "give_value";
  tool: AgentTool;
}

const description =
  "End your turn with its result. Every turn must end with a call of this tool, and a message cannot take its place. " +
  "Call it by itself, once your other calls have their results.";

/** A tenant can store a schema, and compiling it holds up all of a worker's turns. */
const maxCharacters = 50_000;

const known = new WeakMap<object, OutputTool>();

export function outputTool(schema: ToolInput): OutputTool {
  let output = known.get(schema);
  if (!output) {
    const input = wrapped(schema);
    output = {
      name: input ? "give_value" : "give_output",
      tool: { kind: "output", isRequired: true, description, input: input ?? schema },
    };
    known.set(schema, output);
  }
  return output;
}

export const outputSchema = z
  .custom<ToolInput>(
    (value) => (value instanceof Function ? "~standard" in value : isJsonObject(value)),
    "must be a zod schema or a JSON Schema",
  )
  .superRefine((schema, context) => {
    try {
      compileInput(outputTool(schema).tool.input);
    } catch (error) {
      context.addIssue(messageOf(error));
    }
  })
  .meta({ type: "object", maxSchemaLength: maxCharacters });

/** An object's schema around one that allows anything else, since a call's input is an object. */
function wrapped(schema: ToolInput): ToolInput | undefined {
  if (schema instanceof z.core.$ZodType) {
    return isOfObject(jsonSchemaOfZod(schema) as JsonObject) ? undefined : z.object({ value: schema });
  }
  if (!isJsonSchema(schema)) return undefined;
  const text = stringifyJson(schema, { replacer: (key, value) => moveRef(key, refuseZod(key, value)) });
  if (text.length > maxCharacters) throw new Error(`must not be longer than ${maxCharacters} characters`);
  const value = parseJson(text) as JsonObject;
  return isOfObject(value) ? undefined : { type: "object", properties: { value }, required: ["value"] };
}

const isOfObject = ({ type, properties }: JsonObject): boolean => type === "object" || (!type && !!properties);

/** A pointer from the top of the schema has to start where that top now is. */
function moveRef(key: string, value: unknown): unknown {
  return key === "$ref" && typeof value === "string" ? value.replace(/^#(?=\/|$)/, "#/properties/value") : value;
}

/** The call's input for a value. */
export const inputFor = ({ name }: OutputTool, value: Json): Json => (name === "give_value" ? { value } : value);
