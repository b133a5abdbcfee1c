import type { Functions } from "./generated/functions.js";
import { signatures } from "./generated/signatures.js";
import { encodeJson } from "./json-argument.js";
import { type Queryable, query } from "./query.js";

export type FunctionName = keyof Functions;
export type Args<Name extends FunctionName> = Functions[Name]["args"];
export type Result<Name extends FunctionName> = Functions[Name]["result"];

/** The arguments of a call. TypeScript alone would let an unknown key through in a variable or a spread. */
export type Exactly<Given, Wanted> =
  Partial<Wanted> extends Wanted ? [args?: Given & NoOthers<Given, Wanted>] : [args: Given & NoOthers<Given, Wanted>];
type NoOthers<Given, Wanted> = Record<Exclude<keyof Given, keyof Wanted>, never>;

export interface Signature {
  gives: "nothing" | "value" | "values" | "row" | "rows";
  /** The arguments to encode. */
  json?: string[];
  /** Spreads a composite column among the others, because pg would give it as one string. */
  columns?: string;
}

/**
 * Calls a SQL function with named arguments. Those left undefined take their SQL defaults, except that an id is sent
 * as null: the function then names a missing one, where PostgreSQL would say that no such function exists.
 */
export function call<Name extends FunctionName, Given extends Args<Name>>(
  db: Queryable,
  name: Name,
  ...args: Exactly<Given, Args<Name>>
): Promise<Result<Name>>;
export function call(db: Queryable, name: FunctionName, args: object = {}): Promise<unknown> {
  return callUnchecked(db, name, args);
}

/** For a wrapper that checks the arguments itself. */
export async function callUnchecked(db: Queryable, name: FunctionName, args: object): Promise<unknown> {
  const { gives, json, columns = "*" } = signatures[name];
  const prefix = name.startsWith("yoke.") ? "" : "p_";
  const list: string[] = [];
  const values: unknown[] = [];
  for (const [key, given] of Object.entries(args)) {
    const value = json?.includes(key) ? encodeJson(given) : given;
    if (value === undefined && !key.endsWith("Id")) continue;
    list.push(`"${prefix}${key.replace(/[A-Z]/g, "_$&").toLowerCase()}" => $${values.push(value)}`);
  }
  const alias = gives === "value" || gives === "values" ? " as value" : "";
  const rows = await query<{ value: unknown }>(
    db,
    `select ${columns} from ${name}(${list.join(", ")})${alias}`,
    values,
  );
  switch (gives) {
    case "nothing":
      return undefined;
    case "value":
      return rows[0]?.value;
    case "values":
      return rows.map(({ value }) => value);
    case "row":
      return rows[0];
    case "rows":
      return rows;
  }
}
