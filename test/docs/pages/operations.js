import { ModelError } from "../../../dist/index.js";
import { scriptedModel } from "../../../dist/testing/index.js";
import { until } from "../../support/until.js";

export default async function (t, { world, code, sql, psql, forum: openForum }) {
  const model = scriptedModel([new ModelError("permanent", "no credit"), "Here now"]);
  const worker = await world.worker({ agents: { support: { model } } }, { metricsPort: 0 });
  const forum = await openForum();
  const posted = await forum.say("Hello");
  const turn = await forum.turnWith("failed");
  await world.settled();

  const recipes = await sql("turn_explain(", { "MESSAGE-ID": posted.id });
  t.match(recipes, `|${process.pid}|`, "the worker is listed");
  t.match(recipes, new RegExp(`^acme\\|${turn.id}\\|.*no credit.*\\|turn_failed\\|`, "ms"));
  await sql("turn_retry(", { "TURN-ID": turn.id });
  await world.settled();
  t.equal((await forum.texts()).at(-1), "Here now");

  await psql("alter table yoke.messages add constraint refuse check (not in_monologue) not valid");
  await forum.say("Stuck");
  const { id } = await until(() => world.db.one("select id from yoke.set_aside"));
  const metrics = await (await fetch(new URL("/metrics", worker.metricsUrl))).text();
  for (const [name] of code("absent(").matchAll(/yoke_\w+/g)) {
    t.match(metrics, new RegExp(`^${name}[ {]`, "m"), `the alert's ${name} is served`);
  }
  await worker.stop();
  t.match(await sql("set_aside_discard(", { 42: id }), `acme|${id}|ingestion|`);
  t.equal(await psql("select id from yoke.set_aside"), "");
}
