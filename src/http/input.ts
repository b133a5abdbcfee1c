import { z } from "zod";
import { type JsonObject, limits } from "../core/body.js";
import { parseJson } from "../core/json.js";
import { firstCause } from "../core/settings.js";
import { HttpError } from "./errors.js";
import type { Call, HttpContext, Route } from "./route.js";

/** Room for the largest message from an encoder that escapes everything beyond ASCII. */
const defaultMaxBodyBytes = 4 * limits.bodyBytes;

export const id = z.guid("must be a uuid").toLowerCase();
export const jsonObject = z.record(z.string(), z.unknown()) as z.ZodType<JsonObject>;
export const queryInteger = z.coerce.number("must be a number").int().min(0);
export const queryFlag = z.stringbool();

/** Shows a schema in the OpenAPI document, and leaves checking it to the SQL function, which has the rule. */
export function checkedInSql<Schema extends z.ZodType>(schema: Schema): z.ZodType<z.input<Schema>> {
  const { $schema: _, ...shown } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  return z.unknown().nonoptional("is required").meta(shown) as z.ZodType<z.input<Schema>>;
}

export function paramSchema(name: string): z.ZodType<string> {
  return name.endsWith("_id") && name !== "tenant_id" ? id : z.string();
}

export function check<Value>(schema: z.ZodType<Value>, value: unknown, label: string): Value {
  const result = schema.safeParse(value, { error: ({ input }) => (input === undefined ? "is required" : undefined) });
  if (result.success) return result.data;
  const { path, message } = firstCause(result.error);
  throw new HttpError("YK400", `${z.core.toDotPath(path) || label}: ${message}`.slice(0, 500));
}

export async function readInput(context: HttpContext, route: Route): Promise<Pick<Call, "params" | "query" | "body">> {
  const params = Object.entries(context.req.param() as Record<string, string>);
  const { access_token: _, ...query } = context.req.query();
  return {
    params: Object.fromEntries(params.map(([name, value]) => [name, check(paramSchema(name), value, name)])),
    query: route.query && check(route.query, query, "the query"),
    body: route.body && check(route.body, await readJson(context, route.maxBodyBytes), "the request body"),
  };
}

/** Reads a whole body, refusing it as soon as it is known to be too long. */
export async function readBytes(context: HttpContext, maxBytes = defaultMaxBodyBytes): Promise<Buffer> {
  const tooLarge = (): HttpError => new HttpError("YK413", `the request body is over the limit of ${maxBytes} bytes`);
  if (Number(context.req.header("Content-Length")) > maxBytes) throw tooLarge();
  const chunks: Buffer[] = [];
  let size = 0;
  const { incoming } = context.env;
  try {
    for await (const chunk of incoming.iterator({ destroyOnReturn: false })) {
      size += chunk.length;
      if (size > maxBytes) throw tooLarge();
      chunks.push(chunk);
    }
  } catch (error) {
    throw incoming.readableAborted ? new HttpError("YK400", "the request was cut off") : error;
  }
  return Buffer.concat(chunks);
}

async function readJson(context: HttpContext, maxBytes: number | undefined): Promise<unknown> {
  const bytes = await readBytes(context, maxBytes);
  try {
    return parseJson(new TextDecoder("utf-8", { fatal: true }).decode(bytes) || "{}");
  } catch (error) {
    throw new HttpError("YK400", `the request body must be JSON in UTF-8: ${(error as Error).message}`);
  }
}
