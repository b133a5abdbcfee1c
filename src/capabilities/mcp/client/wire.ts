import { randomUUID } from "node:crypto";
import { isSpecType } from "@modelcontextprotocol/client";
import type { Json, JsonObject } from "../../../core/body.js";
import { ExactNumber, isJsonObject, mapLeaves, parseJson, rounded } from "../../../core/json.js";
import { objectOr } from "../../../core/json-schema.js";

// The client rounds long numbers, reads a message of any size, and refuses a whole list for one malformed tool.
// So both transports pass each message through here, as text.

export const maxMessageBytes = 16 * 1024 * 1024;

/** The code of an error that Yoke has put in the place of an answer. It lies outside the range of JSON-RPC's own. */
export const ownErrorCode = -31_000;
export const tooLarge = "gave an answer of more than 16 MiB";

/** Where a malformed tool's stand-in says so. */
export const malformedKey = "yoke/malformed";

/** Within the client, a long number is a string with this before its digits. */
const mark = `${randomUUID()}:`;
const marked = new RegExp(`"${mark}([-+.\\deE]+)"`, "g");

export function hideNumbers(value: Json): Json {
  return mapLeaves(value, (leaf) => (leaf instanceof ExactNumber ? mark + leaf.digits : leaf));
}

export function revealNumbers(value: unknown): Json {
  return mapLeaves(value as Json, (leaf) =>
    typeof leaf === "string" && leaf.startsWith(mark) ? new ExactNumber(leaf.slice(mark.length)) : leaf,
  );
}

export function forServer(text: string): string {
  return text.replace(marked, "$1");
}

/** A tool's schema can ask for an argument to go into a header too. */
export function headersForServer(headers: Headers): [string, string][] {
  return [...headers].map(([name, value]) => [name, value.replace(mark, "")]);
}

export function errorFor(id: unknown, message: string): string {
  return JSON.stringify({ jsonrpc: "2.0", id, error: { code: ownErrorCode, message } });
}

/** Text that is no answer to a request is left for the client to judge. */
export function forClient(text: string): { text: string; isAnswer: boolean } {
  let id: Json | undefined;
  try {
    const message = objectOr(JSON.parse(text));
    if (!isJsonObject(message.result)) return { text, isAnswer: "error" in message };
    id = message.id;
    const { structuredContent, tools, ...rest } = objectOr(parseJson<JsonObject>(text).result);
    const result = {
      ...objectOr(rounded(rest)),
      structuredContent: structuredContent === undefined ? undefined : hideNumbers(structuredContent),
      tools: Array.isArray(tools) ? tools.flatMap(readableTool) : tools,
    };
    return { text: JSON.stringify({ ...message, result }), isAnswer: true };
  } catch {
    if (id === undefined) return { text, isAnswer: false };
    return { text: errorFor(id, "gave an answer that cannot be read"), isAnswer: true };
  }
}

/** Only what Yoke uses, so that a fault in the rest costs nothing. */
function readableTool(given: Json): object[] {
  const { name, title, description, inputSchema, annotations, execution } = objectOr(given);
  if (typeof name !== "string") return [];
  const { readOnlyHint, idempotentHint } = objectOr(annotations);
  const tool = {
    name,
    description: [description, title].find((text) => typeof text === "string"),
    inputSchema: isJsonObject(inputSchema) && hideNumbers({ type: "object", ...inputSchema }),
    annotations: { readOnlyHint: readOnlyHint === true, idempotentHint: idempotentHint === true },
    execution: objectOr(execution).taskSupport === "required" ? { taskSupport: "required" } : undefined,
  };
  const isValid = isSpecType.Tool(tool) && typeof (objectOr(inputSchema).$schema ?? "") === "string";
  return [isValid ? tool : { name, inputSchema: { type: "object" }, _meta: { [malformedKey]: true } }];
}
