import { textOf } from "../../../dist/core/body.js";
import { createModelResolver } from "../../../dist/models/index.js";

const usage = { inputTokens: { total: 9 }, outputTokens: { total: 9 } };
export const finish = (unified = "stop", raw = unified) => ({ type: "finish", finishReason: { unified, raw }, usage });
export const block = (id, deltas, start) => [
  { type: "text-start", id, ...start },
  ...deltas.map((delta) => ({ type: "text-delta", id, delta })),
  { type: "text-end", id },
];

/** An AI SDK model of a user's own. `play(parts)` has it stream those, and gives what Yoke makes of them. */
export function sdkModel() {
  let next;
  const doStream = async () => ({ stream: ReadableStream.from(next) });
  const model = createModelResolver({})({ specificationVersion: "v3", provider: "own", modelId: "m", doStream });

  async function play(parts, more) {
    next = parts;
    const drafts = [""];
    const response = await model.call({
      context: { agent: "helper" },
      signal: new AbortController().signal,
      instructions: "",
      messages: [{ role: "user", author: "Ann", body: { parts: [{ type: "text", text: "Hi" }] } }],
      tools: [{ name: "stock", description: "", inputSchema: { type: "object" } }],
      onText: (delta) => drafts.push(drafts.pop() + delta),
      onRetract: () => drafts.push(""),
      ...more,
    });
    const partsOf = (wanted) => response.parts.filter(({ type }) => type === wanted);
    const reasoning = partsOf("reasoning").map(({ text }) => text);
    return { ...response, text: textOf(response), reasoning, calls: partsOf("tool_call"), drafts };
  }
  return { play, say: (deltas, ending = finish(), more) => play([...block("0", deltas), ending], more) };
}

/** What new models make of a text that comes whole, a character at a time, and in threes. */
export function inAnyChunks(text, ending, more) {
  return Promise.all([[text], [...text], text.match(/.{1,3}/gs)].map((deltas) => sdkModel().say(deltas, ending, more)));
}
