import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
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
  const serve = async (count) => (await startMcpServer({ teardown }, toolsOf(count))).url;
  const mcp = {
    with1: { url: await serve(1) },
    with100: { url: await serve(100) },
    personal: { url: await serve(1), headers: ({ requester }) => ({ "x-customer": requester.id }) },
    stdio: { command: process.execPath, args: [fileURLToPath(new URL("../lib/mcp-server.js", import.meta.url))] },
  };
  const agentFor = (name) => [name, { model, tools: [`${name}.*`], contextTokens: 2_000_000 }];
  const scene = await start({ config: { mcp, agents: Object.fromEntries(Object.keys(mcp).map(agentFor)) } });

  async function timeTurn(server, { tools = 1, calls = 0, count = 3 }) {
    const forums = [];
    while (forums.length < count * 1.2) forums.push(await scene.addAgent(await scene.openQuietForum(), server));
    const turn = async (index) => assert.equal(await scene.turn(forums[index], `${calls}`), `${tools} ${calls}`);
    return medianMs(turn, count);
  }

  await compare("a turn with no call", "tools on offer", [1, 100], (tools) =>
    timeTurn(`with${tools}`, { tools, count: 30 }),
  );
  for (const [server, how] of [
    ["with1", "over HTTP"],
    ["personal", "over HTTP, with the requester's headers"],
    ["stdio", "over stdio"],
  ]) {
    await compare(`one step ${how}`, "calls", [10, 200], (calls) => timeTurn(server, { calls }));
  }
}
