// What the console and an operator read, as the record of ended turns grows.
import assert from "node:assert/strict";
import { medianMs, repeat } from "../lib/measure.js";
import { toolCalls } from "../lib/scene.js";
import { textBody } from "../lib/stack.js";

const sizes = [1000, 100_000];
const tools = { look: { description: "Looks", input: { type: "object" }, execute: () => "seen" } };
const model = async ({ messages }) => (messages.at(-1).role === "tool" ? textBody("Done.") : toolCalls(1, "look", {}));

/** Running them would take minutes, so the turns are copies of a real one, each with an approved call. One in 100 failed. */
const copyTurn = `
  with turns as (
    insert into yoke_private.ended_turns
    select copy.* from yoke_private.ended_turns t, generate_series(1, $2) n, jsonb_populate_record(t, jsonb_build_object(
      'id', yoke_private.new_id(), 'status', case when n % 100 = 0 then 'failed' else 'done' end
    )) copy
    where t.id = $1
    returning id
  )
  insert into yoke_private.tool_calls
  select copy.* from yoke_private.tool_calls c, turns t,
    jsonb_populate_record(c, jsonb_build_object('id', t.id, 'turn_id', t.id, 'decision', 'approved')) copy
  where c.turn_id = $1`;

/** Each read, with the number of rows that it must give. */
function readsOf(scene, api, { forum, post, turn }) {
  const get = (path) => async () => (await api.json(path)).items;
  const select = (source) => () => scene.query(`select * from yoke.${source}`);
  return {
    "GET conversations": [get("/conversations"), 1],
    "GET a forum's turns": [get(`/turns?conversationId=${forum.id}`), 100],
    "GET a forum's running turns": [get(`/turns?conversationId=${forum.id}&status=running`), 0],
    "GET failed turns": [get("/turns?status=failed&limit=10"), 10],
    "GET a forum's tool calls": [get(`/tool-calls?conversationId=${forum.id}`), 100],
    "GET a forum's pending approvals": [get(`/approvals?conversationId=${forum.id}&status=pending`), 0],
    "GET approvals": [get("/approvals"), 100],
    "GET backlog": [get("/backlog"), 0],
    turn_explain: [select(`turn_explain('bench', '${post.id}') where event = 'turn_done'`), 1],
    "yoke.turns, latest 50": [select("turns order by id desc limit 50"), 50],
    "yoke.turns, waiting": [select("turns where status = 'waiting'"), 0],
    "yoke.tool_calls of a turn": [select(`tool_calls where turn_id = '${turn.id}'`), 1],
    "yoke.tool_calls, latest 50": [select("tool_calls order by id desc limit 50"), 50],
    "yoke.approvals, pending": [select("approvals where status = 'pending'"), 0],
  };
}

export async function run({ start, compare }) {
  const scene = await start({ config: { agents: { agent: { model, tools: ["look"] } }, tools } });
  const forum = await scene.openForum();
  const post = await scene.postThroughClient(forum, "Look.");
  await scene.settled();
  const [turn] = await scene.tenant.turns.forMessage(post.id);
  const original = await scene.postThroughClient(forum, "Look again.");
  await scene.settled();
  const [copied] = await scene.tenant.turns.forMessage(original.id);
  const reads = readsOf(scene, await scene.serve(), { forum, post, turn });

  // `compare` is handed finished times here, so it cannot warm the server up.
  await repeat(300, 1, reads["GET conversations"][0]);
  const times = new Map();
  for (const [index, size] of sizes.entries()) {
    await scene.query(copyTurn, copied.id, size - (sizes[index - 1] ?? 0));
    await scene.query("vacuum analyze");
    for (const [name, [read, rows]] of Object.entries(reads)) {
      times.set(`${name} ${size}`, await medianMs(async () => assert.equal((await read()).length, rows), 15));
    }
  }
  for (const name of Object.keys(reads)) await compare(name, "turns", sizes, (size) => times.get(`${name} ${size}`));
}
