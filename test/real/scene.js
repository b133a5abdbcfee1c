import { createFolder, runYoke, spawnYoke } from "../support/cli.js";
import { createDatabase } from "../support/database.js";
import { until } from "../support/until.js";
import { startRelay } from "./relay.js";

/** After a cut-off answer, Yoke asks this to learn whether the model reasons without a tag. Other probes are shorter. */
export const isProbe = ({ sent }) => sent.max_tokens === 2000 && /^Reply with OK/.test(sent.messages.at(-1).content);

/** A database, `yoke worker` and `yoke serve`, with the worker's model calls going to `llama` through a relay. */
export async function startScene(t, llama) {
  const db = await createDatabase(t);
  const relay = await startRelay(t, llama.url);
  const env = { DATABASE_URL: db.url, YOKE_OPENAI_COMPATIBLE_URL: relay.url };
  const options = { env, cwd: createFolder(t) };
  spawnYoke(t, ["worker"], options);
  const [, url] = await spawnYoke(t, ["serve", "--port", "0"], options).waitFor(/Listening on (\S+)\n/);
  const key = (await runYoke(t, ["key", "create", "--tenant", "acme"], options)).stdout.trim();

  const apiFor = (secret) => ({
    fetch: (path, init) =>
      fetch(`${url}/v1/tenants/acme${path}`, { ...init, headers: { authorization: `Bearer ${secret}` } }),
  });
  const create = async (call, ...values) => (await db.one(`select id from yoke.${call}`, values)).id;
  // The end of a speaker's id is in every prompt. With a fixed one, the model says the same on every run.
  const ada = "00000000-0000-7000-8000-00003f9c01ab";
  await db.query("insert into yoke.actors (id, tenant_id, metadata) values ($1, 'acme', $2)", [ada, { name: "Ada" }]);

  /** A forum with Ada and an agent of its own, all made in plain SQL. */
  async function openForum(agentName, config) {
    const definition = { model: "openai-compatible:smol", temperature: 0, maxOutputTokens: 32, ...config };
    const agent = await create("agent_create('acme', $1, $2)", agentName, definition);
    const id = await create("conversation_create('acme')");
    await create("conversation_add_participant('acme', $1, $2)", id, agent);
    const author = await create("conversation_add_participant('acme', $1, $2)", id, ada);
    const { token } = await (await apiFor(key).fetch(`/actors/${ada}/tokens`, { method: "POST", body: "{}" })).json();

    const turns = () => db.query("select * from yoke.turns where conversation_id = $1 order by id", [id]);
    const listed = "select body #>> '{parts,0,text}' as text from yoke.conversation_list_messages('acme', $1, $2)";
    const texts = async () => (await db.query(listed, [id, ada])).map(({ text }) => text);

    /**
     * Posts, waits until nothing is left to do, and gives the turn, the forum's new replies and the `requests` to the
     * model. `exchanges` are those less that question.
     */
    async function ask(...posts) {
      const [calls, messages] = [relay.exchanges.length, (await texts()).length];
      const bodies = posts.map((text) => ({ parts: [{ type: "text", text }] }));
      const post = "select yoke.conversation_post_message('acme', $1, $2, body) from unnest($3::jsonb[]) body";
      await db.query(post, [id, author, bodies]);
      const isSettled = async () => (await db.query("select from yoke.backlog")).length === 0;
      await until(isSettled, { timeoutMs: 240_000, intervalMs: 100 });
      const requests = relay.exchanges.slice(calls);
      const exchanges = requests.filter((request) => !isProbe(request));
      const replies = (await texts()).slice(messages + posts.length);
      return { turn: (await turns()).at(-1), requests, exchanges, replies };
    }
    return { id, viewer: apiFor(token), ask, texts };
  }
  return { db, relay, openForum };
}
