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
export function outputOf({ content, data, isError }: ToolResult, context: ToolContext): Json {
  function attach(base64: string, mimeType?: string, uri?: string): string {
    const file = { body: Buffer.from(base64, "base64"), mimeType: mimeType || "application/octet-stream" };
    const subject = uri ? `File ${uri}` : `File of type ${file.mimeType}`;
    // A call that has failed keeps no files.
    if (isError) return `[${subject}, left out]`;
    // If it cannot be stored, the call's result says so.
    void context.attach(file, { to: "model" });
    return `[${subject}, attached]`;
  }
  const isRepeat = repeatsOf(data);
  const blocks = content.filter((block) => block.type !== "text" || !isRepeat(block.text));
  const text = blocks.map((block) => lineFor(block, attach)).join("\n");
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

/** A file gets a line too, which keeps its place among the text. */
function lineFor(block: ContentBlock, attach: (base64: string, mimeType?: string, uri?: string) => string): string {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return `[Link to ${block.name}: ${block.uri}] ${block.description ?? ""}`.trim();
  if (block.type !== "resource") return attach(block.data, block.mimeType);
  const { resource } = block;
  if ("text" in resource) return `[${resource.uri}]\n${resource.text}`;
  return attach(resource.blob, resource.mimeType, resource.uri);
}
