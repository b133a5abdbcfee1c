import assert from "node:assert/strict";
import { startServer } from "../../dist/index.js";
import { until } from "../../test/support/until.js";
import { prose, startStack, textBody } from "./stack.js";

const postsPerBatch = 1000;

export const eventually = (condition) => until(condition, { intervalMs: 2, timeoutMs: 120_000 });

export const toolCalls = (count, name, input) => ({
  parts: Array.from({ length: count }, (_, index) => ({ type: "tool_call", toolCallId: `c${index}`, name, input })),
});

/** A stack, with ways to fill it and to reach it over HTTP. All that it starts is stopped by `teardown`. */
export async function startScene(databaseUrl, teardown, options) {
  const stack = await startStack(databaseUrl, options);
  teardown(stack.stop);
  const tenant = stack.yoke.tenant("bench");
  const { conversations } = tenant;
  const query = async (text, ...values) => (await stack.pool.query(text, values)).rows;
  const count = async (source, ...values) =>
    Number((await query(`select count(*) from ${source}`, ...values))[0].count);

  /** A forum with one person and no agent. */
  async function openQuietForum() {
    const [{ id }, actor] = [await conversations.create(), await conversations.createActor()];
    const participant = await conversations.addParticipant(id, actor.id);
    return { id, actorId: actor.id, participantId: participant.id, tenantId: "bench", conversations };
  }

  async function addAgent(forum, name = "agent", metadata = {}) {
    const agent = await tenant.agents.create(name);
    await conversations.addParticipant(forum.id, agent.id, { metadata });
    return { ...forum, agentId: agent.id };
  }

  /** Posts `total` messages as the forum's person, and gives the id of the last. */
  async function fill(forum, total, fields) {
    const from = { tenantId: forum.tenantId, conversationId: forum.id, authorParticipantId: forum.participantId };
    let rows;
    for (let left = total; left > 0; left -= postsPerBatch) {
      const length = Math.min(left, postsPerBatch);
      const posts = Array.from({ length }, () => ({ ...from, body: textBody(prose()), ...fields }));
      rows = await query(
        "select (message).id, error from yoke.conversation_post_messages($1, true)",
        JSON.stringify(posts),
      );
      assert.ifError(rows.find((row) => row.error));
    }
    return rows.at(-1).id;
  }

  /** Starts a server. `send(path, init)` and `json(path, body)` call it below the tenant, with a key. */
  async function serve(settings) {
    const server = await startServer({ databaseUrl, port: 0, shutdownGraceMs: 0, ...settings });
    teardown(server.stop);
    const { key } = await tenant.keys.create();
    async function send(path, init) {
      const headers = { authorization: `Bearer ${key}` };
      const response = await fetch(`${server.url}/v1/tenants/bench${path}`, { headers, ...init });
      if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
      return response;
    }
    const json = async (path, body) =>
      (await send(path, body && { method: "POST", body: JSON.stringify(body) })).json();
    return { url: server.url, send, json };
  }

  const settled = () => eventually(async () => (await count("yoke.backlog")) === 0);

  return { ...stack, tenant, conversations, query, count, openQuietForum, addAgent, fill, serve, settled };
}

/** Builds the fixture of each size once, for all the operations that read it. */
export function bySize(build) {
  const built = new Map();
  return (size) => built.get(size) ?? built.set(size, build(size)).get(size);
}
