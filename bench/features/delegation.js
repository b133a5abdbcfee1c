import assert from "node:assert/strict";
import { textOf } from "../../dist/index.js";
import { medianMs } from "../lib/measure.js";
import { toolCalls } from "../lib/scene.js";
import { textBody } from "../lib/stack.js";

/** Asks as many sub-agents as the post says, then says how many answered. */
async function lead({ messages }) {
  const results = messages.filter(({ role }) => role === "tool").flatMap(({ body }) => body.parts);
  if (results.length > 0) return textBody(String(results.filter(({ isError }) => !isError).length));
  const { name, calls, size } = JSON.parse(textOf(messages.at(-1).body));
  return toolCalls(calls, `ask_${name}`, { task: String(size) });
}

/** Gives a list that is as long as its task says. */
async function typed({ messages }) {
  const items = Array.from({ length: Number(textOf(messages.at(-1).body)) }, (_, n) => n);
  return toolCalls(1, "give_output", { items });
}

export async function run({ start, compare }) {
  const output = { type: "object", properties: { items: { type: "array", items: { type: "integer" } } } };
  const agents = {
    agent: { model: lead, agents: ["plain", "typed"] },
    plain: { model: async () => textBody("done") },
    typed: { model: typed, output },
  };
  const scene = await start({ config: { agents } });

  async function timeTurn(request) {
    const forums = [];
    while (forums.length < 4) forums.push(await scene.openForum());
    return medianMs(async (index) => {
      assert.equal(await scene.turn(forums[index], JSON.stringify(request)), String(request.calls));
    }, 3);
  }
  await compare("one step of sub-agents", "calls", [10, 200], (calls) => timeTurn({ name: "plain", calls, size: 1 }));
  await compare("a sub-agent's output", "items", [1000, 20_000], (size) => timeTurn({ name: "typed", calls: 1, size }));

  const { conversations } = scene.tenant;
  await compare("conversation_create_child", "children", [100, 2000], async (size) => {
    const { id } = await conversations.create();
    await scene.query(`select yoke.conversation_create_child(tenant_id, id, 'old ' || n)
      from yoke.conversations, generate_series(1, ${size}) n where id = '${id}'`);
    return medianMs((index) => conversations.createChild(id, { key: `new ${index}` }), 50);
  });
}
