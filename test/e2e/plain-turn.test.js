// What one turn of an agent that uses no feature costs. A feature that changes these lists makes everybody pay for it.
import pg from "pg";
import t from "tap";
import { createScenario } from "../support/scenario.js";
import { text } from "../support/world.js";

t.setTimeout(60_000);
const { query } = pg.Client.prototype;
/** The worker sends these on a timer or for its job queue, whether or not there is a turn. */
const background = /worker_heartbeat|jobs_add|yoke_worker|_prune|vacuum|^listen/i;
const activity = `
  select relname, seq_scan + coalesce(idx_scan, 0) + n_tup_ins as uses from pg_stat_xact_user_tables
  where schemaname in ('yoke', 'yoke_private')`;

/** The tables that each of the statements sent during `work` reads or writes, by the function that it calls. */
async function record(work) {
  const statements = {};
  async function measured(client, config) {
    const run = (statement) => query.call(client, statement);
    await run("begin");
    const before = new Map((await run(activity)).rows.map(({ relname, uses }) => [relname, uses]));
    const result = await run(config);
    const used = (await run(activity)).rows.filter(({ relname, uses }) => uses !== before.get(relname));
    const name = /yoke(?:_private)?\.(\w+)/.exec(config.text)?.[1] ?? config.text;
    statements[name] ??= { sent: 0, tables: new Set() };
    statements[name].sent++;
    for (const { relname } of used) statements[name].tables.add(relname);
    await run("commit");
    return result;
  }
  pg.Client.prototype.query = function (config, ...rest) {
    const isWorkers = this.connectionParameters.application_name?.startsWith("yoke worker");
    if (!isWorkers || background.test(config.text ?? config)) return query.call(this, config, ...rest);
    const callback = rest.find((argument) => typeof argument === "function");
    const answer = measured(this, config);
    if (!callback) return answer;
    answer.then((result) => callback(null, result), callback);
  };
  try {
    await work();
  } finally {
    pg.Client.prototype.query = query;
  }
  return statements;
}

t.test("a plain turn sends these statements, which use these tables", async (t) => {
  const answer = () => ({ ...text("Hello"), usage: { inputTokens: 9, outputTokens: 1 } });
  const { world, forum } = await createScenario(t, answer);
  async function turn() {
    await forum.say("hi");
    await world.settled();
  }
  // The first also reads the agent's definition.
  await turn();
  const statements = await record(turn);
  const tables = Object.entries(statements).map(([name, { tables }]) => [name, [...tables].sort()]);
  const everywhere = "actor_instances conversations joins live_turns messages workers";
  const besides = (names) => `${everywhere} ${names}`.split(" ").sort();
  t.strictSame(Object.fromEntries(tables), {
    outbox_drain: besides("actors message_relations outbox participants stream subscriptions"),
    // `hooks` and `workers` are read once for a batch, so that a new review counts for a step that is under way.
    turns_claim: besides("actors hooks settings uptime"),
    turns_commit: besides("ended_turns hooks outbox participants stream subscriptions uptime usage usage_days"),
  });
  // The other two are also polls, so their number varies.
  t.equal(statements.turns_commit.sent, 1);
});
