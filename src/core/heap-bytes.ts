const objectBytes = 128;
const slotBytes = 16;

/** About the most heap that a parsed JSON value takes, with the copy of its structure that a prompt makes. */
export function heapBytes(value: unknown): number {
  if (typeof value === "string") return slotBytes + 2 * value.length;
  if (typeof value !== "object" || value === null) return slotBytes;
  let bytes = objectBytes;
  if (Array.isArray(value)) for (const item of value) bytes += heapBytes(item);
  else for (const key in value) bytes += heapBytes(key) + heapBytes((value as Record<string, unknown>)[key]);
  return bytes;
}
