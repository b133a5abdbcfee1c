// The messages table shared by the systems that bring no conversation store of their own.
import pg from "pg";

export const forum = (conversation) => 2 * conversation;
export const monologue = (conversation) => 2 * conversation + 1;
export const conversationOf = (forumOrMonologue) => forumOrMonologue >> 1;
export const body = (text) => ({ parts: [{ type: "text", text }] });

export const INSERT = `insert into messages (conversation, key, author, body) values ($1, $2, $3, $4)
  on conflict (key) do nothing`;
// For a row in scope whose key is "<turn id>:<stage>".
export const NOTIFY_REPLY = `pg_notify('replies', json_build_array(split_part(key, ':', 1), body #>> '{parts,0,text}')::text)`;

export function createPool(connectionString) {
  const pool = new pg.Pool({ connectionString, max: 20 });
  pool.on("error", console.error);
  pool.on("connect", (client) => client.on("error", console.error));
  return pool;
}

export async function openStore(databaseUrl) {
  const pool = createPool(databaseUrl);
  await pool.query(`
    create table messages (
      id bigint generated always as identity primary key,
      conversation int not null,
      key text not null unique,
      author text not null,
      body jsonb not null,
      created_at timestamptz not null default now()
    );
    create index on messages (conversation, id)`);

  const prepare =
    (name, text) =>
    async (values, db = pool) =>
      (await db.query({ name, text, values })).rows;
  const select = prepare("history", "select author, body from messages where conversation = $1 order by id");
  const history = async (conversation) => (await select([conversation])).map((row) => row.body.parts[0].text);
  return { pool, prepare, history, insert: prepare("insert", INSERT) };
}

export async function listenForReplies(pool) {
  const waiting = new Map();
  const client = await pool.connect();
  client.on("notification", ({ payload }) => {
    const [turnId, text] = JSON.parse(payload);
    waiting.get(turnId)?.(text);
    waiting.delete(turnId);
  });
  await client.query("listen replies");
  return {
    expect: (turnId) => new Promise((resolve) => waiting.set(turnId, resolve)),
    close: () => client.release(true),
  };
}
