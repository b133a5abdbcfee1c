import t from "tap";
import { scriptedModel, waitForTurns } from "../../dist/testing/index.js";
import { createWorld } from "../support/world.js";

t.test("a script calls a tool, answers, and fails the turn past its end", async (t) => {
  const world = await createWorld(t);
  const forum = await world.forum();
  const model = scriptedModel([{ tool: "double", input: { n: 21 } }, "It is 42."]);
  const double = { description: "Doubles", input: { type: "object" }, execute: ({ n }) => 2 * n };
  await world.worker({ agents: { agent: { model, tools: ["double"] } }, tools: { double } });

  await forum.say("Twice 21?");
  await waitForTurns({ databaseUrl: world.db.url });
  t.same(await forum.texts(), ["Twice 21?", "It is 42."]);
  t.match(model.requests[1].messages.at(-1).body.parts, [{ type: "tool_result", output: 42 }]);

  await forum.say("And again?");
  await waitForTurns({ databaseUrl: world.db.url });
  t.match((await forum.turns())[1], { status: "failed", error: /no step 3/ });
});

t.test("waiting with no worker says what is left", async (t) => {
  const world = await createWorld(t);
  await (await world.forum()).say("Anyone?");
  await t.rejects(waitForTurns({ databaseUrl: world.db.url, timeoutMs: 0 }), /1 in ingestion.*is a worker running/);
});

t.test("events that the app has yet to pull do not hold the wait up", async (t) => {
  const world = await createWorld(t);
  await world.yoke.stream.subscribe("audit");
  await (await world.forum({ agents: [] })).say("Noted");
  await t.resolves(waitForTurns({ databaseUrl: world.db.url, timeoutMs: 0 }));
  t.equal((await world.yoke.stream.pull("audit")).length, 1);
});
