import { randomUUID } from "node:crypto";
import PgBoss from "pg-boss";
import { fakeModel } from "./model.js";
import { body, conversationOf, forum, listenForReplies, monologue, NOTIFY_REPLY, openStore } from "./store.js";

const BATCH = 200;
const INSERT = `insert into messages (conversation, key, author, body)
  select * from unnest($1::int[], $2::text[], $3::text[], $4::jsonb[]) on conflict (key) do nothing`;
const COPY = `insert into messages (conversation, key, author, body)
  select c.conversation, c.key, author, body from unnest($1::int[], $2::text[], $3::bigint[]) c (conversation, key, source)
  join messages on id = source order by id on conflict (key) do nothing`;

const columns = (rows) => rows[0].map((_, i) => rows.map((row) => row[i]));
const asDb = (db) => ({ executeSql: (text, values) => db.query(text, values) });

// Calls made while a batch is in flight share the next one.
function coalesce(runBatch) {
  const waiting = [];
  let running = false;
  async function drain() {
    while (waiting.length) {
      const batch = waiting.splice(0, BATCH);
      await runBatch(batch.map(({ item }) => item)).then(
        (results) => batch.map(({ resolve }, i) => resolve(results?.[i])),
        (error) => batch.map(({ reject }) => reject(error)),
      );
    }
    running = false;
  }
  return (item) =>
    new Promise((resolve, reject) => {
      waiting.push({ item, resolve, reject });
      if (!running) setImmediate(drain);
      running = true;
    });
}

// `batched` also merges concurrent posts and history reads into single statements.
export async function startBoss({ databaseUrl, modelMs }, { batched }) {
  const { pool, prepare, history } = await openStore(databaseUrl);
  const replies = await listenForReplies(pool);
  const insert = prepare("insert-many", `${INSERT} returning id, conversation, key`);
  const copy = prepare("copy", `${COPY} returning id, conversation, key`);
  const egress = prepare("egress", `with m as (${COPY} returning key, body) select ${NOTIFY_REPLY} from m`);
  const selectHistories = prepare(
    "histories",
    `select (select json_agg(body order by id) from messages where conversation = c) as bodies
    from unnest($1::int[]) c`,
  );
  const histories = async (ids) => (await selectHistories([ids])).map((row) => row.bodies.map((b) => b.parts[0].text));
  const load = batched ? coalesce(histories) : history;
  const postRows = (rows) => storeThenSend(insert, rows, "ingest");
  const post = batched ? coalesce(postRows) : (row) => postRows([row]);
  const boss = new PgBoss({ db: asDb(pool), schedule: false });
  boss.on("error", console.error);
  await boss.start();

  // Version 10 has no NOTIFY and polls at most twice a second; notifyWorker skips the wait.
  const workers = { ingest: [], process: [], egress: [] };
  const wake = (queue) => boss.notifyWorker((workers[queue].find((worker) => !worker.busy) ?? workers[queue][0]).id);

  async function storeThenSend(statement, rows, queue) {
    const client = await pool.connect();
    try {
      await client.query("begin");
      const stored = await statement(columns(rows), client);
      const jobs = stored.map(({ id, conversation, key }) => ({
        name: queue,
        data: { id, conversation: conversationOf(conversation), turnId: key.split(":")[0] },
      }));
      await boss.insert(jobs, { db: asDb(client) });
      await client.query("commit");
    } catch (error) {
      await client.query("rollback");
      throw error;
    } finally {
      client.release();
    }
    wake(queue);
  }

  async function work(queue, count, handle) {
    await boss.createQueue(queue);
    while (workers[queue].length < count) {
      const worker = { busy: false };
      worker.id = await boss.work(
        queue,
        { batchSize: BATCH, pollingIntervalSeconds: 0.5, priority: false },
        async (jobs) => {
          worker.busy = true;
          if (jobs.length === BATCH) wake(queue);
          await handle(jobs.map((job) => job.data)).finally(() => (worker.busy = false));
        },
      );
      workers[queue].push(worker);
    }
  }

  await work("egress", 1, (jobs) =>
    egress(columns(jobs.map((job) => [forum(job.conversation), `${job.turnId}:egress`, job.id]))),
  );
  // A worker waits for its whole batch, so a slow model needs many workers.
  await work("process", modelMs ? 50 : 2, async (jobs) => {
    const answer = async ({ conversation, turnId }) => {
      const reply = await fakeModel(await load(monologue(conversation)), modelMs);
      return [monologue(conversation), `${turnId}:process`, "agent", body(reply)];
    };
    await storeThenSend(insert, await Promise.all(jobs.map(answer)), "egress");
  });
  await work("ingest", 1, (jobs) =>
    storeThenSend(
      copy,
      jobs.map((job) => [monologue(job.conversation), `${job.turnId}:ingest`, job.id]),
      "process",
    ),
  );

  return {
    async turn(conversation, text) {
      const turnId = randomUUID();
      const reply = replies.expect(turnId);
      await post([forum(conversation), `${turnId}:user`, "user", body(text)]);
      return reply;
    },
    async stop() {
      await boss.stop();
      replies.close();
      await pool.end();
    },
  };
}
