import { fileURLToPath } from "node:url";
import t from "tap";
import { spawnYoke } from "../support/cli.js";
import { advanceClock } from "../support/clock.js";
import { resultsIn } from "../support/scenario.js";
import { until } from "../support/until.js";
import { createWorld } from "../support/world.js";
import config from "./yoke.config.js";

const configFile = fileURLToPath(new URL("yoke.config.js", import.meta.url));

t.setTimeout(120_000);

t.test(
  "workers that are killed while a parent waits, and once it has its results, lose and double nothing",
  async (t) => {
    const world = await createWorld(t);
    const forum = await world.forum({ agents: ["lead"] });
    await forum.say("Go");
    for (const DIE of ["leaf starts", "lead answers"]) {
      const { child } = spawnYoke(t, ["worker", "--config", configFile], { env: { DATABASE_URL: world.db.url, DIE } });
      await until(() => child.signalCode, { intervalMs: 100, timeoutMs: 60_000 });
      t.equal((await forum.turns())[0].status, DIE === "leaf starts" ? "waiting" : "running");
      await advanceClock(world.db, "1 minute");
    }
    await world.worker(config);
    await world.settled();

    t.same(await forum.texts(), ["Go", "did a | did b"]);
    t.equal(resultsIn(await forum.monologue()).length, 2);
    const children = await forum.conversations.listChildren(forum.id);
    t.same(
      children.map(({ lastSeq }) => lastSeq),
      [2, 2],
    );
  },
);

t.test("a result that cannot be stored leaves the sub-agent in its child, and is tried again", async (t) => {
  const world = await createWorld(t);
  const { db } = world;
  await db.query(`
    create function refuse() returns trigger language plpgsql as $$ begin raise 'not now'; end $$;
    create trigger refuse before insert on yoke.messages
    for each row when (new.body @? '$.parts[*] ? (@.type == "tool_result")') execute function refuse()`);
  await world.worker(config);
  const forum = await world.forum({ agents: ["lead"] });
  const post = await forum.say("Go");
  await until(() => db.one("select from yoke.backlog where stage = 'delegations' and set_aside = 2"));
  t.same(await db.query("select from yoke.participants where left_at is not null"), []);
  t.ok((await forum.tenant.turns.explain(post.id)).some(({ detail }) => /tried again: not now/.test(detail)));

  await db.query("drop trigger refuse on yoke.messages");
  await advanceClock(db, "5 seconds");
  await world.settled();
  t.same(await forum.texts(), ["Go", "did a | did b"]);
  t.equal((await db.query("select from yoke.participants where left_at is not null")).length, 2);
});
