import t from "tap";
import { agents, tools, toolsSql } from "../fairness/agents.js";
import { serve } from "../support/server.js";
import { startProxy } from "../support/tcp-proxy.js";
import { until } from "../support/until.js";
import { createWorld } from "../support/world.js";

t.jobs = 2;
t.setTimeout(90_000);

t.test("a search whose connection goes silent in its transaction is refused, and frees its place", async (t) => {
  const world = await createWorld(t);
  const proxy = await startProxy(t, world.db.url);
  const { asActor } = await serve(t, world, { databaseUrl: proxy.url });
  const forum = await world.forum({ agents: [] });
  await forum.say("hello");
  const ada = await asActor(forum.user.actor.id);
  void proxy.next("conversation_search", (link) => link.deafen());
  t.equal((await ada.get("/search?query=hello")).status, 503);
  t.equal((await ada.get("/search?query=hello")).body.items.length, 1, "an actor has one place for searches");
  const open = "select from pg_stat_activity where datname = current_database() and state = 'idle in transaction'";
  await until(async () => (await world.db.query(open)).length === 0);
});

t.test("a SQL tool whose connection goes silent has one result", async (t) => {
  const world = await createWorld(t);
  await world.db.query(toolsSql);
  const proxy = await startProxy(t, world.db.url);
  await world.worker({ agents, tools }, { databaseUrl: proxy.url });
  const forum = await world.forum({ agents: ["obliging"] });
  const silenced = proxy.next("sql_tool_run", (link) => link.deafen());
  t.equal(await forum.ask("look"), "Done");
  await silenced;
  const parts = (await forum.monologue()).flatMap(({ body }) => body.parts);
  t.match(
    parts.filter(({ type }) => type === "tool_result"),
    { length: 1, 0: { output: "found" } },
  );
});
