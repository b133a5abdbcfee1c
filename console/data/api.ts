import { parseJson, stringifyJson } from "../../src/core/json.js";
import { currentSession, type Session, setSession } from "./session.js";

/** A record as JSON carries it. */
export type Wire<Row> = { [Field in keyof Row]: Stringified<Row[Field]> };
type Stringified<Value> = Value extends Date ? string : Value;

export interface Page<Row> {
  items: Wire<Row>[];
  nextCursor: string | null;
}

export type Query = Record<string, string | number | boolean | null | undefined>;

export interface Options extends RequestInit {
  query?: Query;
  session?: Session;
}

export function queryString(query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value == null ? [] : [[name, String(value)]]));
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}

/** Throws an error whose message can be shown. */
export async function request(path: string, { query = {}, session, ...init }: Options = {}): Promise<Response> {
  const { tenant = "", key } = session ?? currentSession() ?? {};
  const response = await fetch(`../v1/tenants/${encodeURIComponent(tenant)}${path}${queryString(query)}`, {
    ...init,
    headers: { ...init.headers, Authorization: `Bearer ${key}` },
  }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401 && key && key === currentSession()?.key) setSession(null, "The key is no longer valid.");
  const refusal: { error?: { message: string } } | null = await response.json().catch(() => null);
  const message = refusal?.error?.message ?? `the server answered ${response.status}`;
  throw new Error(`${message.charAt(0).toUpperCase()}${message.slice(1)}.`);
}

async function read<Value>(response: Response): Promise<Value> {
  return parseJson((await response.text()) || "{}");
}

export async function get<Row>(path: string, query?: Query): Promise<Wire<Row>> {
  return read(await request(path, { query }));
}

export async function post<Row>(path: string, body: object = {}): Promise<Wire<Row>> {
  const headers = { "Content-Type": "application/json" };
  return read(await request(path, { method: "POST", headers, body: stringifyJson(body) }));
}

/** The first `pages` pages of a list, as one. */
export async function list<Row>(path: string, query: Query = {}, pages = Infinity): Promise<Page<Row>> {
  const all: Page<Row> = { items: [], nextCursor: null };
  do {
    const page: Page<Row> = await read(await request(path, { query: { ...query, cursor: all.nextCursor } }));
    all.items.push(...page.items);
    all.nextCursor = page.nextCursor;
  } while (all.nextCursor && --pages > 0);
  return all;
}
