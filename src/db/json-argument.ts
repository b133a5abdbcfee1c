import { jsonb } from "./query.js";

/** Text that `jsonb` has already written, such as a batch whose items were encoded as they arrived. */
export class EncodedJson {
  readonly #text: string;

  constructor(text: string) {
    this.#text = text;
  }

  /** The method that pg looks for, so `query` takes one too. */
  toPostgres(): string {
    return this.#text;
  }
}

/** A value to encode, or an `EncodedJson`. A string is a JSON string, and null is JSON's null, not SQL's. */
export type JsonArgument = object | string | number | boolean | null;

export function encodeJson(value: unknown): string | undefined {
  return value instanceof EncodedJson ? value.toPostgres() : jsonb(value);
}
