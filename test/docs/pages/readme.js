import { startMockProvider } from "../../models/mock-provider.js";
import { spawnYoke } from "../../support/cli.js";
import { until } from "../../support/until.js";

export default async function (t, { world, sql, psql, code, notRun, shell }) {
  notRun("npm test", "it runs these tests, and test/cli/dev.test.js holds the chat");
  notRun("micromamba create", "it downloads a model, which `npm run test:real` does with the same script");

  const posting = await sql("listen yoke_stream");
  t.match(posting, /"conversation.message.posted".*"seq":1/, "the post is announced");
  t.match(posting, /^ingestion\|1$/m, "and waits in the backlog while no worker runs");

  const [post] = /select seq from yoke.conversation_post_message.*?;/s.exec(code("listen yoke_stream"));
  const counts = () => psql("select (select count(*) from yoke.messages), count(*) from yoke.stream");
  const before = await counts();
  const rolledBack = await psql(`begin; ${post.replace("Where is my order?", "Never mind")} rollback;`);
  t.same([rolledBack, await counts()], ["2", before], "a rolled-back post notifies nobody and stores nothing");

  // The demo model answers at once, so the turn is held where it stores its end.
  const holder = await world.db.connect();
  await holder.query("select pg_advisory_lock(1)");
  await world.db.query(`
    create function hold() returns trigger language plpgsql as 'begin perform pg_advisory_xact_lock(1); return new; end';
    create trigger hold before insert on yoke_private.ended_turns for each row execute function hold()`);
  const worker = spawnYoke(t, ["worker"], { env: { DATABASE_URL: world.db.url } });

  let heard = "";
  const hear = async (query) => (heard += await psql(query));
  const running = "select 'turn is ' || status from yoke.jobs where turn_id is not null";
  await until(async () => (await hear(running)).includes("turn is running"));
  await holder.query("select pg_advisory_unlock(1)");
  await until(async () => (await hear("select")).includes("agent.turn.completed"));
  t.match(heard, `"conversation.message.posted","conversationId":"${await psql("\\echo :forum")}","seq":2`);

  t.match(
    await sql("conversation_list_messages"),
    /^1\|Where is my order\?\n2\|You said: "Where is my order\?"\n.*\ndone\|1\|\d+\|\d+$/,
    "there is one reply, from one turn",
  );
  t.equal(await psql("select * from yoke.backlog"), "");

  // This worker lacks the local agent, and must not take its turn.
  worker.child.kill();
  await worker.exited;
  const { answers, env } = await startMockProvider(t);
  answers.push({ content: "Hello from nearby" });
  const chat = code("openai-compatible:smol", {
    "http://127.0.0.1:8080": env.YOKE_OPENAI_COMPATIBLE_URL,
    "npm start --": "yoke dev <<< Hello",
  });
  t.match(await shell(`mkdir .cache\n${chat}`), "local> Hello from nearby");
}
