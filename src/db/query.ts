import pg from "pg";
import { isErrorCode, YokeError } from "../core/errors.js";
import { parseJson, stringifyJson } from "../core/json.js";
import { fromDriver } from "./faults.js";

/** A pg pool, or a client that may be inside the caller's transaction. */
export interface Queryable {
  query(config: pg.QueryConfig): Promise<{ rows: unknown[] }>;
}

// JSON.stringify escapes exactly the characters that jsonb refuses. A doubled backslash is matched to step over it.
const unstorableEscape = /\\(?:\\|u0000|ud[89a-f][0-9a-f]{2})/g;

/** JSON that PostgreSQL accepts: U+0000 and halves of surrogate pairs become U+FFFD. Undefined stays undefined. */
export function jsonb(value: object | null): string;
export function jsonb(value: unknown): string | undefined;
export function jsonb(value: unknown): string | undefined {
  let text: string | undefined;
  try {
    text = stringifyJson(value);
  } catch (error) {
    throw error instanceof RangeError
      ? new YokeError("YK413", "the value is too large or too deeply nested to store", { cause: error })
      : new YokeError("YK400", "the value is not JSON: it holds a cycle or a BigInt", { cause: error });
  }
  return text?.includes("\\u")
    ? text.replace(unstorableEscape, (match) => (match.length === 2 ? match : "\uFFFD"))
    : text;
}

// The app may have changed pg's global parsers, so the types that Yoke reads are settled here.
const { INT8, NUMERIC, DATE, TIMESTAMPTZ, JSON: JSON_OID, JSONB } = pg.types.builtins;
const parsers = new Map<number, (text: string) => unknown>([
  [INT8, Number],
  [NUMERIC, Number],
  // pg would make it midnight in the local zone, which is another day in UTC.
  [DATE, String],
  [TIMESTAMPTZ, pg.types.getTypeParser(TIMESTAMPTZ)],
  [JSON_OID, parseJson],
  [JSONB, parseJson],
]);
const types = {
  getTypeParser: (oid: number) => parsers.get(oid) ?? pg.types.getTypeParser(oid),
} as pg.CustomTypesConfig;

const camelNames = new Map<string, string>();

function camelRow(row: Record<string, unknown>): Record<string, unknown> {
  const renamed: Record<string, unknown> = {};
  for (const column in row) {
    let name = camelNames.get(column);
    if (name === undefined) {
      name = column.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
      camelNames.set(column, name);
    }
    renamed[name] = row[column];
  }
  return renamed;
}

function translate(error: unknown): unknown {
  if (error instanceof YokeError) return error;
  const { code, message } = error as Partial<pg.DatabaseError>;
  // Class 22 is PostgreSQL refusing an argument, such as a malformed uuid, before Yoke's function could.
  const own = code === "54001" ? "YK413" : String(code).startsWith("22") ? "YK400" : code;
  return isErrorCode(own) ? new YokeError(own, String(message), { cause: error }) : error;
}

/** Runs one statement, and gives its rows camelCase keys. Never prepared by name, so it passes through any pooler. */
export async function query<Row>(db: Queryable, text: string, values: unknown[] = []): Promise<Row[]> {
  const storable = values.map((value) => (typeof value === "string" ? value.replaceAll("\0", "\uFFFD") : value));
  let rows: unknown[];
  try {
    ({ rows } = await db.query({ text, values: storable, types }));
  } catch (error) {
    throw translate(fromDriver(error));
  }
  return (rows as Record<string, unknown>[]).map(camelRow) as Row[];
}

export async function queryOne<Row>(db: Queryable, text: string, values?: unknown[]): Promise<Row> {
  return (await query<Row>(db, text, values))[0] as Row;
}
