import { createHash } from "node:crypto";

/** Thrown by a double for a request that the real service refuses. */
export class Refusal extends Error {
  constructor(message, status = 400) {
    super(message);
    this.status = status;
  }
}

export function demand(condition, message, status) {
  if (!condition) throw new Refusal(message, status);
}

/** Each step's calls must be answered by exactly the results that come next. */
export function demandPairs(messages, callsOf, resultsOf) {
  const all = messages.flatMap(callsOf);
  demand(new Set(all).size === all.length, "the ids of tool calls must be unique");
  let open = [];
  for (const message of messages) {
    const results = resultsOf(message);
    demand(
      results.every((id) => open.includes(id)),
      "a tool result has no call before it",
    );
    open = open.filter((id) => !results.includes(id));
    demand(results.length > 0 || open.length === 0, "a tool call has no result after it");
    open.push(...callsOf(message));
  }
  demand(open.length === 0, "a tool call has no result after it");
}

export function demandTurns(messages, message, status) {
  const alternates = messages.every(({ role }, index) => (role === "user") === (index % 2 === 0));
  demand(alternates && messages.length % 2 === 1, message, status);
}

export const sign = (value) => createHash("sha256").update(JSON.stringify(value)).digest("base64");
export const withoutCacheMarks = (value) =>
  JSON.parse(JSON.stringify(value, (key, member) => (key === "cache_control" ? undefined : member)));
export const piecesOf = (text) => text?.match(/.{1,4}/gsu) ?? [];
export const sse = (event) => `data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`;
export const namedSse = (event) => `event: ${event.type}\n${sse(event)}`;
