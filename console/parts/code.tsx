import type { Json } from "../../src/core/body.js";
import { stringifyJson } from "../../src/core/json.js";
import { spellOut } from "../../src/core/spell-out.js";

export function Code({ value }: { value: Json }) {
  const compact = stringifyJson(value);
  const text = typeof value === "string" ? value : compact.length <= 56 ? compact : stringifyJson(value, { indent: 2 });
  return <pre>{spellOut(text)}</pre>;
}
