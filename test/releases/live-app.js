// An app that keeps calling Yoke through named prepared statements, from several connections and without a pause.
import pg from "pg";
import { text } from "../support/messages.js";
import { until } from "../support/until.js";

export const LIVE_TENANT = "live";

const statements = {
  actor: "select * from yoke.conversation_create_actor($1)",
  agent: `select * from yoke.agent_create($1, 'support', '{"model": "demo"}')`,
  forum: "select * from yoke.conversation_create($1)",
  join: "select * from yoke.conversation_add_participant($1, $2, $3)",
  pause: "select * from yoke.agent_pause($1, $2, $3)",
  resume: "select * from yoke.agent_resume($1, $2, $3)",
  post: "select * from yoke.conversation_post_message($1, $2, $3, $4)",
};

/**
 * Resolves once every connection is at work. `ownStatements` may give the app's own SQL: `note` is run with the tenant
 * and a message's id in the transaction of its post, and `read` with the tenant.
 */
export async function startApp(databaseUrl, ownStatements = {}) {
  const result = { posts: 0, longestMs: 0, failures: [], answerable: [] };
  const known = { ...statements, ...ownStatements };
  let isStopping = false;

  async function connect() {
    const client = new pg.Client(databaseUrl).on("error", (error) => result.failures.push(error.message));
    await client.connect();
    async function call(name, ...values) {
      if (!known[name]) return;
      const startedAt = performance.now();
      const { rows } = await client.query({ name, text: known[name], values: [LIVE_TENANT, ...values] });
      result.longestMs = Math.max(result.longestMs, performance.now() - startedAt);
      return rows[0];
    }
    async function open() {
      const actor = await call("actor");
      return call("join", (await call("forum")).id, actor.id);
    }
    const post = (stint) => call("post", stint.conversation_id, stint.id, text("Are you there?"));
    const stint = await open();
    return { client, call, open, post, stint, rounds: 0 };
  }

  const post = (lane) => lane.post(lane.stint).then(() => result.posts++);
  // This takes its tables in another order than a post does, so no order of locks suits both.
  async function signUp(lane) {
    await lane.client.query("begin");
    await lane.call("note", (await lane.post(await lane.open())).id);
    await lane.client.query("commit");
    result.posts++;
  }
  // A post to a monologue starts a turn in the app's own call, and a pause ends it.
  async function guide(lane) {
    lane.agentStint ??= await lane.call("join", lane.stint.conversation_id, agent.id);
    await lane.call("post", lane.agentStint.metadata.monologueId, null, text("Ask whether all is well."));
    result.posts++;
    for (const name of ["pause", "resume"]) await lane.call(name, lane.stint.conversation_id, agent.id);
  }
  const jobs = [post, post, post, signUp, guide, (lane) => lane.open().then(() => lane.call("read"))];

  const lanes = await Promise.all(jobs.map(connect));
  const agent = await lanes[0].call("agent");
  for (const { call, stint } of lanes.slice(0, 2)) {
    await call("join", stint.conversation_id, agent.id);
    result.answerable.push(stint.conversation_id);
  }

  const working = lanes.map(async (lane, index) => {
    for (; !isStopping; lane.rounds++) {
      await jobs[index](lane).catch((error) => {
        result.failures.push(`${error.code}: ${error.message}`);
        return lane.client.query("rollback");
      });
    }
    await lane.client.end();
  });

  /** PostgreSQL settles on a prepared statement's plan at its sixth run. */
  function keepsGoing() {
    const before = lanes.map(({ rounds }) => rounds);
    return until(() => lanes.every(({ rounds }, index) => rounds > before[index] + 6));
  }
  await keepsGoing();

  return {
    keepsGoing,
    async stop() {
      isStopping = true;
      await Promise.all(working);
      return result;
    },
  };
}
