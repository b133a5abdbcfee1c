import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import pg from "pg";
import { migrate, textOf } from "../../dist/index.js";
import { toolsSql } from "../../test/fairness/agents.js";
import { openApiTenant } from "../../test/fairness/api-tenant.js";
import { spawnYoke } from "../../test/support/cli.js";
import { until } from "../../test/support/until.js";
import { eventsOf } from "./events.js";

const configFile = fileURLToPath(new URL("../../test/fairness/yoke.config.js", import.meta.url));
const ready = { worker: /worker has started/, serve: /Listening on (\S+)/ };

/** `yoke worker` and `yoke serve` with default settings, and a tenant that behaves. */
export async function startInstallation(databaseUrl) {
  await migrate({ databaseUrl });
  const pool = new pg.Pool({ connectionString: databaseUrl, max: 4, application_name: "bench" }).on("error", () => {});
  const query = async (text, values) => (await pool.query(text, values)).rows;
  await query(toolsSql);
  const teardowns = [];
  const running = {};
  const env = { DATABASE_URL: databaseUrl, YOKE_PORT: "0", NODE_OPTIONS: "--max-old-space-size=512" };

  async function start(command) {
    const scope = { teardown: (action) => teardowns.push(action) };
    // Linux may share the CPU by session. Each PostgreSQL backend has its own, and so would each service.
    const { child, waitFor } = spawnYoke(scope, [command, "--config", configFile], { env, detached: true });
    running[command] = { child, url: (await waitFor(ready[command]))[1] };
  }

  const kill = () => {
    for (const { child } of Object.values(running)) child.kill("SIGKILL");
  };
  // Ctrl-C does not reach another session.
  process.once("exit", kill).once("SIGINT", () => process.exit(130));
  await Promise.all(Object.keys(ready).map(start));
  const serverUrl = () => running.serve.url;
  const polite = await openApiTenant({ tenantId: "polite", query, serverUrl });

  /** Takes one turn after another in a new forum, until the time is up or one goes wrong. */
  async function timeTurns(seconds) {
    const forum = await polite.openForum();
    const base = `${serverUrl()}/v1/tenants/polite`;
    const headers = { authorization: `Bearer ${polite.key}`, "content-type": "application/json" };
    const signal = AbortSignal.timeout((seconds + 10) * 1000);
    const send = async (path, init) => {
      const response = await fetch(base + path, { headers, signal, ...init });
      if (!response.ok) throw new Error(`status ${response.status}`);
      return response;
    };
    const times = [];
    let events;
    try {
      events = eventsOf(await send(`/conversations/${forum.id}/events`)).getReader();
      for (const end = performance.now() + seconds * 1000; performance.now() < end; await sleep(20)) {
        const startedAt = performance.now();
        const body = JSON.stringify(forum.message("look"));
        const { seq } = await (await send(forum.path, { method: "POST", body })).json();
        const reply = await textAt(seq + 1, events);
        times.push(performance.now() - startedAt);
        if (reply !== "Done") throw new Error(reply);
      }
      return { times, errors: [] };
    } catch (error) {
      return { times, errors: [error.message] };
    } finally {
      await events?.cancel().catch(() => {});
    }
  }

  /** Forgets a tenant's pending work, so that it is no part of the next row. */
  async function dropBacklog(tenantId) {
    const dropping = `
      with copies as (delete from yoke_private.outbox where tenant_id = $1 returning 1),
        turns as (delete from yoke_private.live_turns where tenant_id = $1 returning 1)
      select from copies union all select from turns limit 1`;
    // It takes none of the engine's locks, so it may deadlock with a batch, or miss what that adds.
    const isDropped = async () => (await query(dropping, [tenantId]).catch(() => [{}])).length === 0;
    await until(async () => (await isDropped()) && sleep(300).then(isDropped), { timeoutMs: 60_000 });
    await query("vacuum yoke_private.outbox, yoke_private.live_turns");
  }

  const dead = () =>
    Object.keys(running).filter((name) => running[name].child.exitCode ?? running[name].child.signalCode);

  async function restart() {
    kill();
    await query(`select pg_terminate_backend(pid) from pg_stat_activity
      where datname = current_database() and application_name <> 'bench'`);
    await Promise.all(Object.keys(ready).map(start));
  }

  const settled = () => until(async () => (await query("select from yoke.backlog")).length === 0);

  async function stop() {
    for (const action of teardowns.reverse()) await action();
    await pool.end();
  }

  return { query, serverUrl, timeTurns, dropBacklog, dead, restart, settled, stop };
}

async function textAt(seq, events) {
  for (;;) {
    const { value, done } = await events.read();
    if (done) throw new Error("the stream ended");
    if (value.event === "message" && Number(value.id) === seq) return textOf(JSON.parse(value.data).body);
  }
}
