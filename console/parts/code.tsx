import type { Json } from "../../src/core/body.js";

export function Code({ value }: { value: Json }) {
  const compact = JSON.stringify(value);
  const text = typeof value === "string" ? value : compact.length <= 56 ? compact : JSON.stringify(value, null, 2);
  // An approver must see what will run, so characters that hide or reorder text are spelled out.
  return <pre>{text.replace(/\p{Cf}/gu, (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`)}</pre>;
}
