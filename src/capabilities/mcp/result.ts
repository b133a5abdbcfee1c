import type { ContentBlock } from "@modelcontextprotocol/client";
import type { ToolContext } from "../../actors/turn/tools/tool-context.js";
import { fingerprint } from "../../agents/schema/exact-values.js";
import { storableBytes, storedBytes } from "../../agents/storable.js";
import type { Json } from "../../core/body.js";
import { isJsonObject, parseJson } from "../../core/json.js";
import { jsonText } from "../../core/speech.js";

export interface ToolResult {
  content: ContentBlock[];
  data: Json | undefined;
  isError: boolean;
}

/** A server's result as a call's output: its text, its structured content, or both. Throws one that is an error. */
export async function outputOf({ content, data, isError }: ToolResult, context: ToolContext): Promise<Json> {
  const lines: string[] = [];
  const isRepeat = repeatsOf(data);
  for (const block of content) {
    if (block.type !== "text" || !isRepeat(block.text)) lines.push(await lineFor(block, context));
  }
  const text = lines.join("\n");
  const output = data === undefined ? text : text === "" ? data : { text, data };
  if (storedBytes(output) > storableBytes) {
    throw new Error("The call ran, but its result is too large to keep. If you can, ask for less.");
  }
  if (isError) throw new Error(jsonText(output) || "The tool failed.");
  return output;
}

/** Servers say their structured content again as text, and some wrap a plain value in an object to make it. */
function repeatsOf(data: Json | undefined): (text: string) => boolean {
  if (data === undefined) return () => false;
  const members = isJsonObject(data) ? Object.values(data) : [];
  const forms = new Set([data, ...(members.length === 1 ? members : [])].map(fingerprint));
  return (text) => {
    try {
      return forms.has(fingerprint(text)) || forms.has(fingerprint(parseJson(text)));
    } catch {
      return false;
    }
  };
}

async function lineFor(block: ContentBlock, _context: ToolContext): Promise<string> {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return `[Link to ${block.name}: ${block.uri}] ${block.description ?? ""}`.trim();
  if (block.type !== "resource") return `[A file of type ${block.mimeType} was left out]`;
  const { resource } = block;
  return "text" in resource ? `[${resource.uri}]\n${resource.text}` : `[The file ${resource.uri} was left out]`;
}
