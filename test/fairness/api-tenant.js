import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

export const textBody = (text) => ({ parts: [{ type: "text", text }] });

/**
 * A tenant that acts only through a server's API, with its key and its tokens. Only its forums and their old messages
 * are set up in SQL, which is quicker. `query(text, values)` gives rows, and `serverUrl()` the server's address.
 */
export async function openApiTenant({ tenantId, query, serverUrl }) {
  const [{ id: keyId, key }] = await query("select * from yoke.key_create($1)", [tenantId]);
  const base = `/v1/tenants/${tenantId}`;
  /** How many answers have had each status. 0 stands for a broken connection. */
  const statuses = new Map();
  const count = (status) => statuses.set(status, (statuses.get(status) ?? 0) + 1);

  /** Gives the answer, or undefined for a refusal. It never heeds `Retry-After`. */
  async function send(credential, path, body, signal) {
    try {
      const response = await fetch(serverUrl() + base + path, {
        method: body === undefined ? "GET" : "POST",
        headers: { authorization: `Bearer ${credential}`, "content-type": "application/json" },
        body: body === undefined || Buffer.isBuffer(body) ? body : JSON.stringify(body),
        signal,
      });
      const text = await response.text();
      count(response.status);
      // A long answer is only an echo, and parsing it would take time from whoever shares this process.
      if (response.ok) return text.length < 10_000 ? JSON.parse(text) : {};
    } catch {
      if (!signal?.aborted) count(0);
    }
    await sleep(50);
  }

  /** Sends all of a body but its last byte, and waits until the server or the signal ends the request. */
  async function stall(credential, path, body, signal) {
    const { hostname, port } = new URL(serverUrl());
    const socket = connect({ host: hostname, port }).on("error", () => {});
    socket.write(`POST ${base}${path} HTTP/1.1\r\nhost: ${hostname}\r\nauthorization: Bearer ${credential}\r\n`);
    socket.write(`content-type: application/json\r\ncontent-length: ${body.length + 1}\r\n\r\n`);
    socket.write(body);
    const answered = once(socket, "data", { signal }).then(([head]) => Number(String(head).split(" ")[1]));
    const status = await Promise.race([answered, once(socket, "close").then(() => 0)]).catch(() => 0);
    count(signal.aborted ? "held" : status);
    socket.destroy();
    if (!signal.aborted) await sleep(2000);
  }

  /** A forum with one person, who has a token. `agents` join it after `history` has been posted. */
  async function openForum({ agents = ["obliging"], config = null, history = [] } = {}) {
    const [forum] = await query(
      `select forum.id, person.id as "participantId", person.actor_id as "actorId"
       from yoke.conversation_create($1) forum,
         yoke.conversation_add_participant($1, forum.id, (select id from yoke.conversation_create_actor($1))) person`,
      [tenantId],
    );
    const [last] = await query(
      `select m.id from unnest($4::text[]) text, yoke.conversation_post_message($1, $2, $3, text::jsonb) m
       order by m.seq desc limit 1`,
      [tenantId, forum.id, forum.participantId, history.map((text) => JSON.stringify(textBody(text)))],
    );
    // In short transactions, since each change of one row in a long one is slower than the last.
    for (let from = 0; from < agents.length; from += 200) {
      await query(
        `select count(*) from unnest($3::text[]) name, yoke.agent_create($1, name, $4) agent,
           yoke.conversation_add_participant($1, $2, agent.id)`,
        [tenantId, forum.id, agents.slice(from, from + 200), config],
      );
    }
    const minting = "select token from yoke.key_mint_token($1, $2, $3)";
    const [{ token }] = await query(minting, [tenantId, keyId, forum.actorId]);
    const path = `/conversations/${forum.id}/messages`;
    const message = (text, fields) => ({ body: textBody(text), authorParticipantId: forum.participantId, ...fields });

    /** What the token is refused, the key asks for again. */
    const insist = async (to, body, signal) => (await send(token, to, body, signal)) ?? send(key, to, body, signal);
    const post = (text, signal, fields) => insist(path, message(text, fields), signal);
    async function postOnNewBranch(text, signal) {
      const branch = await insist(`/conversations/${forum.id}/branches`, { forkedFromMessageId: last.id }, signal);
      if (branch) await post(text, signal, { branchId: branch.id });
    }
    return { ...forum, token, path, message, insist, post, postOnNewBranch };
  }

  return { tenantId, key, statuses, send, stall, openForum };
}
