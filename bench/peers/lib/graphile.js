import { randomUUID } from "node:crypto";
import { Logger, run } from "graphile-worker";
import { fakeModel } from "./model.js";
import { body, forum, INSERT, listenForReplies, monologue, NOTIFY_REPLY, openStore } from "./store.js";

const COPY = `insert into messages (conversation, key, author, body)
  select $1, $2, author, body from messages where id = $3 on conflict (key) do nothing`;

// One statement: a row that already exists returns nothing, so a retry adds no second job.
// The job's three parameters start at $n.
const thenJob = (insert, task, n) => `with m as (${insert} returning id)
  select (graphile_worker.add_job('${task}',
    json_build_object('id', id, 'conversation', $${n}::int, 'turnId', $${n + 1}::text), $${n + 2})).id from m`;

export async function startPipeline({ databaseUrl, modelMs }, { queueName, worker }) {
  const { pool, prepare, history } = await openStore(databaseUrl);
  const replies = await listenForReplies(pool);
  const post = prepare("post", thenJob(INSERT, "ingest", 5));
  const ingest = prepare("ingest", thenJob(COPY, "process", 4));
  const answer = prepare("answer", thenJob(INSERT, "egress", 5));
  const egress = prepare("egress", `with m as (${COPY} returning key, body) select ${NOTIFY_REPLY} from m`);
  const next = (conversation, turnId) => [conversation, turnId, queueName(conversation)];

  const runner = await run({
    pgPool: pool,
    noHandleSignals: true,
    crontab: "",
    logger: new Logger(() => (level, message) => level === "error" && console.error(message)),
    preset: { worker },
    taskList: {
      async ingest({ id, conversation, turnId }) {
        await ingest([monologue(conversation), `${turnId}:ingest`, id, ...next(conversation, turnId)]);
      },
      async process({ conversation, turnId }) {
        const reply = await fakeModel(await history(monologue(conversation)), modelMs);
        await answer([
          monologue(conversation),
          `${turnId}:process`,
          "agent",
          body(reply),
          ...next(conversation, turnId),
        ]);
      },
      async egress({ id, conversation, turnId }) {
        await egress([forum(conversation), `${turnId}:egress`, id]);
      },
    },
  });

  return {
    async turn(conversation, text) {
      const turnId = randomUUID();
      const reply = replies.expect(turnId);
      await post([forum(conversation), `${turnId}:user`, "user", body(text), ...next(conversation, turnId)]);
      return reply;
    },
    async stop() {
      await runner.stop();
      replies.close();
      await pool.end();
    },
  };
}
