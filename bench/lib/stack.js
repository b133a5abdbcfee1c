import pg from "pg";
import { createClient, migrate, startWorker, textOf } from "../../dist/index.js";

export const textBody = (text) => ({ parts: [{ type: "text", text }] });
export const echoModel = async ({ messages }) => textBody(`re: ${textOf(messages.at(-1).body)}`);

const vocabulary = Array.from({ length: 1000 }, () => Math.random().toString(36).slice(2, 8));

/** Varied words, so that PostgreSQL cannot compress them to nothing. */
export function prose(characters = 200) {
  let text = "";
  while (text.length < characters) text += `${vocabulary[Math.floor(Math.random() * vocabulary.length)]} `;
  return `${text.slice(0, characters - 1)}.`;
}

/** Yoke in an empty database: a worker and a client, with default settings except `concurrency`. */
export async function startStack(
  databaseUrl,
  { model = echoModel, config = { agents: { agent: { model } } }, concurrency = 1000, env } = {},
) {
  await migrate({ databaseUrl });
  const worker = await startWorker({ databaseUrl, config, concurrency, env });
  const pool = new pg.Pool({ connectionString: databaseUrl, max: 8 });
  const yoke = createClient({ pool });

  /** A forum with one person and the agent. */
  async function openForum(tenantId = "bench") {
    const { rows } = await pool.query(
      `select forum.id, person.actor_id as "actorId", person.id as "participantId", agent.actor_id as "agentId"
       from yoke.conversation_create($1) forum,
         yoke.conversation_add_participant($1, forum.id, (select id from yoke.conversation_create_actor($1))) person,
         yoke.conversation_add_participant($1, forum.id, (select id from yoke.agent_create($1, 'agent'))) agent`,
      [tenantId],
    );
    return { ...rows[0], tenantId, conversations: yoke.tenant(tenantId).conversations };
  }

  const postThroughClient = (forum, text) =>
    forum.conversations.postMessage(forum.id, textBody(text), { authorParticipantId: forum.participantId });

  async function postInSql(forum, text) {
    const values = [forum.tenantId, forum.id, forum.participantId, textBody(text)];
    const sql = "select id, seq from yoke.conversation_post_message($1, $2, $3, $4)";
    return (await pool.query({ name: "post", text: sql, values })).rows[0];
  }

  /** Posts, and resolves with the text of the reply. */
  async function turn(forum, text, post = postThroughClient) {
    const { seq } = await post(forum, text);
    for await (const reply of forum.conversations.watch(forum.id, { viewerActorId: forum.actorId, afterSeq: seq })) {
      return textOf(reply.body);
    }
  }

  async function stop() {
    await worker.stop();
    await yoke.close();
    // `end` does not wait for its sockets to close, so dropping the database can still reach them.
    await pool.on("error", () => {}).end();
  }

  return { databaseUrl, pool, yoke, worker, openForum, postThroughClient, postInSql, turn, stop };
}
