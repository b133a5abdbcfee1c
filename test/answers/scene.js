import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { createWorld } from "../support/world.js";

export const sorry = /^Sorry, something went wrong/;
export const tokensIn = ({ messages }) => Math.ceil(messages.reduce((sum, m) => sum + textIn(m).length + 16, 0) / 4);
export const promptOf = ({ messages }) => messages.map(textIn).join("\n");
export const isSummary = (request) => promptOf(request).startsWith("Summarise");

function textIn({ content, tool_calls: calls = [] }) {
  const texts = Array.isArray(content) ? content.map(({ text }) => text) : [content ?? ""];
  return [...texts, ...calls.map((call) => call.function.arguments)].join("\n");
}

/** A server on loopback, whose `respond(request, response)` gets each parsed body. */
export async function listen(t, respond) {
  const server = createServer(async (request, response) => respond(await json(request), response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}/v1`;
}

export async function streamChat(reply, request, response) {
  if (reply.status) {
    response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
    return response.end(JSON.stringify({ error: { message: reply.message ?? "No" } }));
  }
  const { text = [], reasoning, call, finish = call ? "tool_calls" : "stop", usage } = reply;
  const send = (fields) => response.write(`data: ${JSON.stringify(fields)}\n\n`);
  const write = (delta) => send({ choices: [{ index: 0, delta }] });
  response.writeHead(200, { "content-type": "text/event-stream" });
  if (reasoning) write({ reasoning_content: reasoning });
  for (const chunk of [text].flat()) {
    if (typeof chunk === "string") write({ content: chunk });
    else await chunk();
  }
  if (call) write({ tool_calls: [{ index: 0, id: "call_1", type: "function", function: call }] });
  send({
    choices: [{ index: 0, delta: {}, finish_reason: finish }],
    usage: { prompt_tokens: tokensIn(request), completion_tokens: 3, ...usage },
  });
  response.end("data: [DONE]\n\n");
}

/**
 * A worker, and a Chat Completions server on which each forum has a model of its own. A forum's `script(request)` gives
 * a string, `{ text, reasoning, call, finish, usage }` or `{ status, message, headers }`. `text` may be a list of
 * chunks, in which a function is waited for.
 */
export async function createScene(t, config = {}) {
  const models = new Map();
  const url = await listen(t, async (request, response) => {
    const { script, requests } = models.get(request.model);
    requests.push(request);
    const reply = await script(request);
    await streamChat(typeof reply === "string" ? { text: reply } : reply, request, response);
  });
  const world = await createWorld(t);
  await world.worker(config, { env: { YOKE_OPENAI_COMPATIBLE_URL: url } });

  async function forumWith(script, definition) {
    const name = `agent${models.size}`;
    const requests = [];
    models.set(name, { script, requests });
    const forum = await world.forum({ agents: [name], config: { model: `openai-compatible:${name}`, ...definition } });
    const monologues = () => world.db.query("select from yoke.monologues where conversation_id = $1", [forum.id]);
    return {
      ...forum,
      name,
      requests,
      lastPrompt: () => promptOf(requests.at(-1)),
      swaps: async () => (await monologues()).length - 1,
      compact: async () => {
        await forum.tenant.agents.compact(forum.id, forum.agent.actorId);
        await world.settled();
      },
      sayAsAgent: (body) => forum.say(body, { authorParticipantId: forum.agent.id }),
    };
  }
  return { world, db: world.db, forumWith };
}

/** A script that gives these replies in turn, and then the last for ever. */
export function inTurn(...replies) {
  return () => (replies.length > 1 ? replies.shift() : replies[0]);
}
