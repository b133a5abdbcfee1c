import { textOf } from "../../dist/core/body.js";

/**
 * An agent that signs its answers with its worker's `name`. "call a b" calls those tools, and "poison" kills the
 * process. `reach(place)` is awaited in the model and in each tool, so that a test can see and hold them.
 */
export function scriptedConfig(name, reach) {
  const say = (text) => ({ parts: [{ type: "text", text }] });

  async function model({ messages }) {
    const results = messages.slice(messages.findLastIndex(({ role }) => role !== "tool") + 1);
    if (results.length > 0) {
      await reach("answer");
      return say(
        `${name}: ${results
          .flatMap(({ body }) => body.parts.map(({ output }) => output))
          .sort()
          .join(" | ")}`,
      );
    }
    const post = textOf(messages.at(-1).body);
    if (post === "poison") process.kill(process.pid, "SIGKILL");
    await reach("model");
    const [verb, ...names] = post.split(" ");
    if (verb !== "call") return say(`${name}: ${post}`);
    return { parts: names.map((tool) => ({ type: "tool_call", toolCallId: `call_${tool}`, name: tool, input: {} })) };
  }

  const tool = (place, options) => ({
    description: place,
    input: { type: "object" },
    async execute(_, { idempotencyKey }) {
      await reach(place, idempotencyKey);
      if (place === "broken") throw new Error("broken failed");
      return `${place} ran`;
    },
    ...options,
  });
  const tools = { charge: tool("charge"), broken: tool("broken"), lookup: tool("lookup", { idempotent: true }) };
  return { agents: { agent: { model, tools: Object.keys(tools) } }, tools };
}
