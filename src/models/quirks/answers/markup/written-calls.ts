import { anyOf, finderOf, type Markup, type Reading } from "./markup.js";

const markers = anyOf(
  /<(?:\w{1,10}:)?(?:tool_calls?|function_calls?|TOOLCALL)>|<function=/,
  /\[TOOL_CALLS\]|<\|(?:python_tag|tool_calls?\w{0,20}|START_ACTION)\|?>/,
  /<[｜|]{1,2}(?:DSML|tool▁call)/,
);
const findMarkers = finderOf(markers);
const closing = /<\/(?:tool_calls?|function_calls?|function|TOOLCALL)>|<\|eo[mt]_id\|>/;

/** The notations that hold the input as JSON. It is passed on as written, so that its numbers keep their digits. */
const notations = [
  /^\[?\s*\{\s*"name":\s*"(?<toolName>[\w.-]+)",\s*"(?:arguments|parameters)":\s*(?<input>\{.*\})\s*\}\s*\]?$/s,
  /^\[?\s*\{\s*"(?:arguments|parameters)":\s*(?<input>\{.*\}),\s*"name":\s*"(?<toolName>[\w.-]+)"\s*\}\s*\]?$/s,
  /^(?<toolName>[\w.-]+)(?:>|\[ARGS\])?\s*(?<input>\{.*\})$/s,
];

/** Calls that a server failed to parse, and so left in the text. */
export const writtenCalls: Markup = {
  markers,
  isExpected: (start) => start.startsWith("{"),
  read(reading) {
    const { text, request } = reading;
    // A summary may well quote a call.
    if (request.purpose === "summary") return;
    for (const { start, isMention } of findMarkers(reading)) {
      if (isMention) continue;
      const written = text.slice(start).split(markers).slice(1);
      const calls = reading.ending ? written.map((each) => callIn(each.split(closing)[0] ?? "")) : [];
      reading.text = text.slice(0, start);
      reading.calls = request.tools.length > 0 && calls.every((call) => call !== undefined) ? calls : null;
      return;
    }
    if (reading.ending === "whole" && text.trimStart().startsWith("{")) readBareCall(reading);
  },
};

/** Llama's calls have no marker at all. */
function readBareCall(reading: Reading): void {
  const call = callIn(reading.text);
  if (!call || !reading.request.tools.some(({ name }) => name === call.toolName)) return;
  reading.text = "";
  reading.calls = [call];
}

function callIn(written: string): { toolName: string; input: string } | undefined {
  const { toolName, input } = notations.map((notation) => notation.exec(written.trim())).find(Boolean)?.groups ?? {};
  if (!toolName || !input) return undefined;
  try {
    JSON.parse(input);
    return { toolName, input };
  } catch {
    return undefined;
  }
}
