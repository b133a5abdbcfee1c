import { messageText, strictModel } from "./strict-model.js";
import { createWorld, latch } from "./world.js";

export const lastOf = ({ messages }) => messageText(messages.at(-1));
export const afterTools = ({ messages }) => messages.at(-1).role === "tool";
export const resultsIn = (rows) => rows.flatMap(({ body }) => body.parts.filter(({ type }) => type === "tool_result"));

/** A script that makes these calls when spoken to, then reports the last result. */
export const calling =
  (...calls) =>
  (request) =>
    afterTools(request) ? `result: ${lastOf(request)}` : calls;

/** `hold.wait()` parks its caller until `release()`. `reached` resolves when the first caller arrives. */
export function createHold() {
  const [reached, released] = [latch(), latch()];
  return {
    reached,
    release: released.resolve,
    wait(value) {
      reached.resolve(value);
      return released;
    },
  };
}

/** A worker whose one agent runs `script` behind the strict model, and a forum with that agent in it. */
export async function createScenario(t, script, { agent, tools = {}, sql, forum: forumOptions } = {}) {
  const world = await createWorld(t);
  if (sql) await world.db.query(sql);
  const model = strictModel(script);
  const anyInput = { description: "A tool", input: { type: "object" } };
  const config = {
    agents: { agent: { model, tools: Object.keys(tools), ...agent } },
    tools: Object.fromEntries(
      Object.entries(tools).map(([name, tool]) => [
        name,
        { ...anyInput, ...(typeof tool === "function" ? { execute: tool } : tool) },
      ]),
    ),
  };
  const worker = await world.worker(config);
  return { world, db: world.db, model, config, worker, forum: await world.forum(forumOptions) };
}
