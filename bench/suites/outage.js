// A provider is down for `--seconds` while a customer asks every second, and another model stays up. In real time.
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { migrate } from "../../dist/index.js";
import { createCrowd, isAnsweredOnce, peak } from "../../test/outages/crowd.js";
import { createFolder, spawnYoke } from "../../test/support/cli.js";
import { refusal, startMoodyProvider } from "../../test/support/moody-provider.js";
import { until } from "../../test/support/until.js";
import { median, printTable } from "../lib/measure.js";

const config = {
  agents: { agent: { model: "openai-compatible:flaky" }, other: { model: "openai-compatible:steady" } },
};
const recoveryLimitMs = 30_000;
/** Far above a turn's usual time, and below any wait that an outage causes. */
const otherLimitMs = 1000;

export const run = ({ withDatabase, options }) =>
  withDatabase(async (databaseUrl) => {
    const teardowns = [];
    try {
      const scope = { teardown: (action) => teardowns.unshift(action) };
      report(await stageOutage(scope, databaseUrl, Number(options.seconds ?? 600)));
    } finally {
      for (const action of teardowns) await action();
    }
  });

async function stageOutage(scope, databaseUrl, seconds) {
  await migrate({ databaseUrl });
  const client = new pg.Client(databaseUrl);
  await client.connect();
  scope.teardown(() => client.end());
  const query = async (sql, params) => (await client.query(sql, params)).rows;
  const isIdle = async () => (await query("select from yoke.backlog")).length === 0;
  const crowd = createCrowd(query);

  let isDown = false;
  const provider = await startMoodyProvider(scope, ({ model }) =>
    isDown && model === "flaky" ? refusal(503, "Service unavailable") : undefined,
  );
  const cwd = createFolder(scope, { "yoke.config.js": `module.exports = ${JSON.stringify(config)}` });
  for (const _ of [1, 2]) spawnYoke(scope, ["worker", "--database-url", databaseUrl], { cwd, env: provider.env });
  await until(async () => (await query("select from yoke.workers")).length === 2);
  for (let round = 0; round < 5; round++) {
    await crowd.ask(10, { agent: "other", text: "warm-up" });
    await until(isIdle);
  }

  const startedAt = Date.now();
  let backAt;
  isDown = true;
  // Customers go on asking while the queue drains.
  for (let second = 0; second < seconds + recoveryLimitMs / 1000; second++) {
    await sleep(Math.max(0, startedAt + second * 1000 - Date.now()));
    if (second === seconds) [isDown, backAt] = [false, Date.now()];
    await crowd.ask(1);
    await crowd.ask(1, { agent: "other", text: "elsewhere" });
  }
  // What is still unanswered after this is reported as lost.
  await until(isIdle, { timeoutMs: 60_000, intervalMs: 200 }).catch(() => {});
  const [{ othersDelayed }] = await query(`select count(*)::integer as "othersDelayed" from yoke.stream s
    where s.type = 'agent.turn.delayed'
      and (s.payload ->> 'actorId')::uuid = (select id from yoke.agent_create('acme', 'other'))`);
  return { seconds, backAt, othersDelayed, exchanges: await crowd.exchanges(), requests: provider.requests };
}

function report({ seconds, backAt, othersDelayed, exchanges, requests }) {
  const waited = exchanges.filter(({ question, askedAt }) => question.startsWith("question") && askedAt < backAt);
  const otherMs = exchanges.filter(({ question }) => question === "elsewhere").map((e) => e.answeredAt - e.askedAt);
  const flaky = requests.filter(({ model }) => model === "flaky");
  const recoveryMs = Math.max(...waited.map(({ answeredAt }) => (answeredAt ?? Infinity) - backAt));
  const row = {
    "posts while down": waited.length,
    lost: exchanges.filter(({ replies }) => replies.length === 0).length,
    doubled: exchanges.filter(({ replies }) => replies.length > 1).length,
    notices: exchanges.filter(({ replies }) => replies.some((reply) => !reply.startsWith("re: "))).length,
    "requests while down": flaky.filter(({ status }) => status !== 200).length,
    "recovery s": recoveryMs / 1000,
    "peak requests/s": peak(flaky.map(({ at }) => at)),
    "other model, median ms": median(otherMs),
    "slowest ms": Math.max(...otherMs),
  };
  printTable(`An outage of ${seconds} s, with two workers`, [row]);
  if (!exchanges.every(isAnsweredOnce)) throw new Error("An answer was lost, doubled or replaced by a notice.");
  if (recoveryMs > recoveryLimitMs) throw new Error(`Recovery took over ${recoveryLimitMs} ms.`);
  if (othersDelayed > 0 || Math.max(...otherMs) > otherLimitMs)
    throw new Error("The other model's turns were delayed.");
}
