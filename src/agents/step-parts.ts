import { randomUUID } from "node:crypto";
import { type Json, limits, type Part, type PartInput, type ToolCallPart, textOf } from "../core/body.js";
import { clip } from "../core/clip.js";
import { ModelError } from "../core/errors.js";
import { parseJson } from "../core/json.js";
import { storableBytes, storedBytes, toJson } from "./storable.js";

/** What a part can take once its content is cut away: its keys, and a call's id and name. */
const barePartBytes = 1200;

/** Stands in for an input that could not be stored. No tool accepts it, since it is not an object. */
export const oversizedInput = "[input left out: too large or too deeply nested]";

/** Turns whatever a model returned into the parts of one storable message; none when it said nothing. */
export function storableParts(returned: readonly PartInput[]): Part[] {
  const callIds = new Set<string>();
  const parts = withinPartLimit(returned.flatMap((part, index) => readPart(part, index, callIds) ?? []));
  if (parts.every((part) => part.type === "reasoning" && part.text.trim() === "")) return [];

  let bytesLeft = storableBytes - parts.length * barePartBytes;
  // Reasoning is fitted last, so that it never crowds out the answer.
  const byPriority = parts.toSorted((a, b) => Number(a.type === "reasoning") - Number(b.type === "reasoning"));
  for (const part of byPriority) bytesLeft -= shrink(part, bytesLeft);
  return parts;
}

function readPart(part: PartInput, index: number, callIds: Set<string>): Part | null {
  const providerData = part?.providerData === undefined ? undefined : { providerData: toJson(part.providerData) };
  switch (part?.type) {
    case "text":
    case "reasoning":
      if (typeof part.text !== "string") throw malformed(`parts[${index}].text must be a string`);
      if (part.type === "reasoning") return { type: "reasoning", text: part.text, ...providerData };
      return part.text.trim() === "" ? null : { type: "text", text: part.text, format: "markdown", ...providerData };
    case "tool_call": {
      const isUsable =
        typeof part.toolCallId === "string" && /^[!-~]{1,255}$/.test(part.toolCallId) && !callIds.has(part.toolCallId);
      const toolCallId = isUsable ? part.toolCallId : `call_${randomUUID().replaceAll("-", "")}`;
      callIds.add(toolCallId);
      const name = String(part.name || "unnamed").slice(0, 80);
      return { type: "tool_call", toolCallId, name, input: readInput(part.input), ...providerData };
    }
    case "tool_result":
    case "image":
    case "audio":
    case "video":
    case "file":
      return null;
    default:
      throw malformed(`parts[${index}].type must be text, reasoning or tool_call`);
  }
}

/** Providers send arguments as JSON text. Text that does not parse is kept as it came. */
function readInput(input: unknown): ToolCallPart["input"] {
  if (typeof input !== "string") return toJson(input) ?? {};
  try {
    return toJson(parseJson(input.trim() || "{}")) ?? {};
  } catch {
    return input;
  }
}

function withinPartLimit(parts: Part[]): Part[] {
  if (parts.length <= limits.parts) return parts;
  const text = textOf({ parts });
  const calls = parts.filter((part) => part.type === "tool_call");
  const merged: Part[] = text === "" ? calls : [{ type: "text", text, format: "markdown" }, ...calls];
  return merged.slice(0, limits.parts);
}

/** Cuts a part's content down to `limit` bytes, and returns what it then takes. */
function shrink(part: Part, limit: number): number {
  const content: Json = part.type === "tool_call" ? part.input : "text" in part ? part.text : null;
  const contentBytes = storedBytes(content);
  const allBytes = contentBytes + (part.providerData === undefined ? 0 : storedBytes(part.providerData));
  if (allBytes <= limit) return allBytes;
  delete part.providerData;
  if (contentBytes <= limit) return contentBytes;
  if (part.type === "tool_call") part.input = oversizedInput;
  if (!("text" in part)) return 0;
  part.text = clip(part.text, limit, storedBytes);
  return limit;
}

function malformed(fault: string): ModelError {
  return new ModelError("permanent", `The model function returned a malformed answer: ${fault}`);
}
