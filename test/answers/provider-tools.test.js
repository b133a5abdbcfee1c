import { createAnthropic } from "@ai-sdk/anthropic";
import t from "tap";
import { makeAgent } from "../agents/transcript.js";
import { createWorld } from "../support/world.js";
import { listen } from "./scene.js";

const page = (name) => ({ url: `https://example.com/${name}`, title: `The [${name}] page` });
const found = (name) => ({ type: "web_search_result", ...page(name), encrypted_content: "c2VjcmV0", page_age: null });
const searching = { type: "server_tool_use", id: "srvtoolu_1", name: "web_search", input: { query: "tides" } };
const results = { type: "web_search_tool_result", tool_use_id: "srvtoolu_1", content: [found("tides"), found("ads")] };
const noting = { type: "tool_use", id: "toolu_1", name: "note", input: {} };
const citation = { type: "web_search_result_location", ...page("tides"), cited_text: "At 6", encrypted_index: "aQ==" };
const say = (text, cites) => ({ type: "text", text, cites });
const cited = [say("High tide is "), say("at six", citation), say(".")];
const answer = "High tide is at six.\n\n1. [The \\[tides\\] page](https://example.com/tides)";

/** Why Anthropic would refuse these messages, or undefined. */
function faultIn({ messages }) {
  const blocks = messages.flatMap(({ content }) => content);
  const ids = (type, key) => blocks.filter((block) => block.type.endsWith(type)).map((block) => block[key]);
  const [calls, answered] = [ids("tool_use", "id"), ids("tool_result", "tool_use_id")];
  const isResuming = messages.at(-1).content.every(({ type }) => type === "tool_result");
  if (answered.some((id) => !calls.includes(id))) return "a result without its call";
  if (messages.at(-1).role === "assistant") return blocks.at(-1).type === "text" ? "a prefill" : undefined;
  if (!isResuming && calls.some((id) => !answered.includes(id))) return "a call without its result";
}

function* eventsOf(blocks, stop_reason) {
  yield { type: "message_start", message: { id: "msg_1", usage: { input_tokens: 60_000 } } };
  for (const [index, { cites, ...block }] of blocks.entries()) {
    const delta = (fields) => ({ type: "content_block_delta", index, delta: fields });
    const start = { ...block, ...("text" in block && { text: "" }), ...(block.input && { input: {} }) };
    yield { type: "content_block_start", index, content_block: start };
    if (cites) yield delta({ type: "citations_delta", citation: cites });
    if (block.text) yield delta({ type: "text_delta", text: block.text });
    if (block.input) yield delta({ type: "input_json_delta", partial_json: JSON.stringify(block.input) });
    yield { type: "content_block_stop", index };
  }
  yield { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 5 } };
  yield { type: "message_stop" };
}

const replies = [];
const requests = [];
const faults = [];
const baseURL = await listen(t, (request, response) => {
  requests.push(request);
  const fault = faultIn(request);
  if (fault) faults.push(fault);
  if (fault) return response.writeHead(400).end(JSON.stringify({ type: "error", error: { message: fault } }));
  const [blocks, reason = "end_turn"] = replies.shift();
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of eventsOf(blocks, reason))
    response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  response.end();
});

const anthropic = createAnthropic({ apiKey: "test-key", baseURL });
const tools = {
  search: anthropic.tools.webSearch_20250305({ maxUses: 2 }),
  note: { description: "Take a note", input: {}, execute: () => "noted" },
};
const agents = {
  named: { model: "anthropic:claude-test", tools: ["search", "note"] },
  own: { model: anthropic("claude-test"), tools: ["search", "note"] },
  small: { model: "anthropic:claude-test", tools: ["search"], contextTokens: 50_000 },
};
const world = await createWorld(t);
await world.worker({ agents, tools }, { env: { ANTHROPIC_API_KEY: "test-key", ANTHROPIC_BASE_URL: baseURL } });
const sentTypes = () => requests.at(-1).messages.map(({ content }) => content.map(({ type }) => type).join());

for (const name of ["named", "own"]) {
  t.test(`a search that the provider runs gives one answer with its sources, and goes back (${name})`, async (t) => {
    const forum = await world.forum({ agents: [name] });
    replies.push([[searching, results, ...cited]], [[say("Yes.")]]);
    t.equal(await forum.ask("High tide?"), answer);
    t.match(requests.at(-1).tools[0], { type: "web_search_20250305", name: "web_search", max_uses: 2 });
    t.equal(await forum.ask("Sure?"), "Yes.");
    t.match(requests.at(-1).messages[1].content, [searching, results, { type: "text" }]);
    t.equal((await forum.texts()).length, 4);
    t.same(await world.db.query("select from yoke.tool_calls where conversation_id = $1", [forum.id]), []);
  });
}

t.test("a turn that the provider pauses is taken up again", async (t) => {
  const forum = await world.forum({ agents: ["named"] });
  replies.push([[searching], "pause_turn"], [[results, ...cited]]);
  t.equal(await forum.ask("High tide?"), answer);
  t.same(sentTypes(), ["text", "server_tool_use"]);
  t.match(await forum.turnWith("done"), { steps: 1, output_tokens: "10" });
});

t.test("a search whose result comes after one of the agent's own tools has run stays a pair", async (t) => {
  const forum = await world.forum({ agents: ["named"] });
  replies.push([[searching, noting], "tool_use"], [[results, ...cited]], [[say("Yes.")]]);
  t.equal(await forum.ask("High tide?"), answer);
  t.equal(sentTypes()[1], "server_tool_use,tool_use");
  await forum.ask("Sure?");
  t.match(sentTypes(), { 1: "server_tool_use,tool_use", 3: "web_search_tool_result,text" });
});

t.test("a search that never got its result is not sent back", async (t) => {
  const forum = await world.forum({ agents: ["named"] });
  replies.push([[say("Looking."), searching], "refusal"], [[say("Yes.")]]);
  await forum.ask("High tide?");
  t.equal(await forum.ask("Still there?"), "Yes.");
});

t.test("the tokens of the provider's own rounds are not taken for the size of the prompt", async (t) => {
  const forum = await world.forum({ agents: ["small"] });
  replies.push([[searching, results, ...cited]], [[say("Yes.")]]);
  await forum.ask("High tide?");
  t.equal(await forum.ask("Sure?"), "Yes.");
  t.equal((await forum.monologue()).length, 4);
});

t.test("a provider's tool cannot promise an approval that Yoke has no way to ask for", async (t) => {
  const search = anthropic.tools.webSearch_20250305({ needsApproval: true });
  t.throws(() => makeAgent({ model: "demo" }, { search }), /tools\.search.*needsApproval/);
});

t.test("no request was refused, and each expected one was made", async (t) => t.same([faults, replies], [[], []]));
