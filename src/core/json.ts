import type { Json, JsonObject } from "./body.js";

const numberLiteral = /^(-?)(0|[1-9]\d*)(?:\.(\d+))?(?:[eE]([+-]?\d+))?$/;

/** PostgreSQL writes a number out in full, so a few characters with a larger exponent could become megabytes. */
const maxExponent = 400;

/** While `stringifyJson` runs: what it puts before an exact number's digits, to find them again in the text. */
let writing: { mark?: string } | undefined;

/** A number in JSON that a JavaScript number would round, such as a 64-bit id or a long decimal. */
export class ExactNumber {
  readonly digits: string;

  constructor(digits: string | bigint) {
    this.digits = String(digits);
    const literal = numberLiteral.exec(this.digits);
    if (!literal) throw new SyntaxError("An ExactNumber must be written as a JSON number");
    if (Math.abs(Number(literal[4])) > maxExponent) {
      throw new RangeError(`A number's exponent must be between -${maxExponent} and ${maxExponent}`);
    }
  }

  toString(): string {
    return this.digits;
  }

  /** `JSON.stringify` cannot write it as a number, so it gets the digits as a string. */
  toJSON(): string {
    if (!writing) return this.digits;
    writing.mark ??= crypto.getRandomValues(new Uint32Array(4)).join("x");
    return `${writing.mark}:${this.digits}`;
  }
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);
}

/** A number as its sign, its digits from the first to the last that is not zero, and a power of ten. */
export function decimalOf(literal: string): { sign: string; significant: string; exponent: number } {
  const [, sign = "", whole = "", fraction = "", power = "0"] = numberLiteral.exec(literal) ?? [];
  const found = /[1-9](?:\d*[1-9])?/.exec(whole + fraction);
  if (!found) return { sign: "", significant: "0", exponent: 0 };
  return { sign, significant: found[0], exponent: Number(power) + whole.length - found.index - found[0].length };
}

/** Whether this text is a number whose digits would change on their way through a JavaScript number. */
export function wouldRound(text: string): boolean {
  return numberLiteral.test(text) && decimalOf(text).significant !== decimalOf(String(Number(text))).significant;
}

/**
 * Any number with at most 15 digits and an exponent under 100 is safe, so most JSON fails this test. Its first
 * characters are written out, because V8 then skips through the text several times as fast.
 */
const mayRound = /\d[\d.][\d.][\d.][\d.][\d.][\d.][\d.][\d.]{8}|\d[eE][\d+-]\d\d+(?![\w"-])/;
const quoteOrNumber = /\\.|"|-?\d[\d.eE+-]{4,}/g;

/** `JSON.parse`, except that a number which it would round becomes an `ExactNumber`. */
export function parseJson<Value = Json>(text: string): Value {
  const value = JSON.parse(text);
  if (!mayRound.test(text)) return value;
  let isInString = false;
  const quoted = text.replace(quoteOrNumber, (token) => {
    if (token === '"') isInString = !isInString;
    return !isInString && mayRound.test(token) && wouldRound(token) ? `"${token}"` : token;
  });
  if (quoted.length === text.length) return value;

  // The two readings differ only where the first has a rounded number and the second its digits.
  type Members = Record<string, unknown>;
  const root = { value };
  const pending: [Members, Members][] = [[root, { value: JSON.parse(quoted) }]];
  for (let pair = pending.pop(); pair; pair = pending.pop()) {
    const [rounded, exact] = pair;
    for (const key of Array.isArray(rounded) ? rounded.keys() : Object.keys(rounded)) {
      const [member, twin] = [rounded[key], exact[key]];
      if (typeof member === "number" && typeof twin === "string") rounded[key] = new ExactNumber(twin);
      else if (typeof member === "object" && member !== null) pending.push([member as Members, twin as Members]);
    }
  }
  return root.value;
}

interface StringifyOptions {
  indent?: number;
  replacer?(key: string, value: unknown): unknown;
}

/** `JSON.stringify`, except that an `ExactNumber` is written as the number that it is. */
export function stringifyJson(value: unknown, { indent, replacer }: StringifyOptions = {}): string {
  const outer = writing;
  const own: typeof writing = {};
  writing = own;
  try {
    const text = JSON.stringify(value, replacer, indent);
    return own.mark ? text.replace(new RegExp(`"${own.mark}:([^"]+)"`, "g"), "$1") : text;
  } finally {
    writing = outer;
  }
}

/** A copy of a value, in which `change` has had its say on all that is neither a list nor an object. */
export function mapLeaves(value: Json, change: (leaf: Json) => Json): Json {
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, change));
  if (!isJsonObject(value)) return change(value);
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, mapLeaves(member, change)]));
}

export function leavesOf(value: Json): Json[] {
  return Array.isArray(value) || isJsonObject(value) ? Object.values(value).flatMap(leavesOf) : [value];
}

export function holdsExactNumber(value: Json): boolean {
  if (typeof value !== "object" || value === null) return false;
  return value instanceof ExactNumber || Object.values(value).some(holdsExactNumber);
}

/** For where the nearest JavaScript number will do. */
export function rounded(value: Json): Json {
  return mapLeaves(value, (leaf) => (leaf instanceof ExactNumber ? Number(leaf.digits) : leaf));
}
