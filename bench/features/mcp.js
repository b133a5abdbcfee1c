import assert from "node:assert/strict";
import { textOf } from "../../dist/index.js";
import { readOnly, says, startMcpServer } from "../../test/mcp/http-server.js";
import { medianMs } from "../lib/measure.js";
import { toolCalls } from "../lib/scene.js";
import { prose, textBody } from "../lib/stack.js";

const text = prose(1000);
const inputSchema = { type: "object", properties: { text: { type: "string" } } };
const echo = readOnly((input) => says(input.text), { description: prose(200), inputSchema });
const toolsOf = (count) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`echo${index}`, echo]));

/** Makes as many calls as the post asks for, then says how many tools it has and how many calls came back whole. */
async function model({ messages, tools }) {
  const asked = messages.findLastIndex(({ role }) => role === "user");
  const calls = Number(textOf(messages[asked].body));
  const results = messages.slice(asked).flatMap(({ body }) => body.parts.filter(({ type }) => type === "tool_result"));
  if (results.length < calls) return toolCalls(calls, tools[0].name, { text });
  return textBody(`${tools.length} ${results.filter(({ output }) => output === text).length}`);
}

export async function run({ start, compare, teardown }) {
  const config = { mcp: {}, agents: {} };
  for (const count of [1, 100]) {
    config.mcp[`with${count}`] = { url: (await startMcpServer({ teardown }, toolsOf(count))).url };
    config.agents[`with${count}`] = { model, tools: [`with${count}.*`], contextTokens: 2_000_000 };
  }
  const scene = await start({ config });

  async function timeTurn(tools, calls, count) {
    const forums = [];
    while (forums.length <= count) forums.push(await scene.addAgent(await scene.openQuietForum(), `with${tools}`));
    const turn = async (index) => assert.equal(await scene.turn(forums[index], `${calls}`), `${tools} ${calls}`);
    return medianMs(turn, count);
  }

  await compare("a turn with no call", "tools on offer", [1, 100], (tools) => timeTurn(tools, 0, 30));
  await compare("one step over HTTP", "calls", [10, 200], (calls) => timeTurn(1, calls, 3));
}
