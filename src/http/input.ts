import { z } from "zod";
import type { JsonObject } from "../core/body.js";
import { firstCause } from "../core/settings.js";
import { maxBodyBytes, readJson } from "./body.js";
import { HttpError } from "./errors.js";
import type { Call, Route } from "./route.js";

export const id = z.guid("must be a uuid").toLowerCase();
export const jsonObject = z.record(z.string(), z.unknown()) as z.ZodType<JsonObject>;
export const queryInteger = queryIntegerFrom(0);
export const queryFlag = z.stringbool();

/** Only digits count as a number. Coercion would read an empty value as 0. */
export function queryIntegerFrom(least: number, most = Number.MAX_SAFE_INTEGER) {
  const fromDigits = (value: unknown) => (typeof value === "string" && /^-?\d+$/.test(value) ? Number(value) : value);
  return z.preprocess(fromDigits, z.number("must be a number").int().min(least).max(most));
}

/** Shows a schema in the OpenAPI document, and leaves checking it to the SQL function, which has the rule. */
export function checkedInSql<Schema extends z.ZodType>(schema: Schema): z.ZodType<z.input<Schema>> {
  const { $schema: _, ...shown } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  return z.unknown().nonoptional("is required").meta(shown) as z.ZodType<z.input<Schema>>;
}

/** An array whose length is checked before its items, since zod would collect an error for each of a million. */
export function shortArray<Item>(item: z.ZodType<Item>, maxItems: number): z.ZodType<Item[]> {
  const whole = z.array(item).max(maxItems);
  return checkedInSql(whole)
    .pipe(z.array(z.unknown()).max(maxItems))
    .pipe(whole as z.ZodType<Item[], unknown[]>);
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

export async function readInput(
  call: Pick<Call, "caller" | "context" | "hold" | "services">,
  { query: querySchema, body: bodySchema }: Route,
  allowedBytes: number | null,
): Promise<Pick<Call, "params" | "query" | "body">> {
  const params = Object.entries(call.context.req.param() as Record<string, string>);
  const { access_token: _, ...query } = call.context.req.query();
  const maxBytes = Math.min(allowedBytes ?? maxBodyBytes, maxBodyBytes);
  return {
    params: Object.fromEntries(params.map(([name, value]) => [name, check(paramSchema(name), value, name)])),
    query: querySchema && check(querySchema, query, "the query"),
    body: bodySchema && check(bodySchema, await readJson(call, maxBytes), "the request body"),
  };
}
