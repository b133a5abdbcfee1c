// What 0.1.0 keeps in private columns that the upgrade replaces. The released dump has none of it.
import t from "tap";
import { yokeMigrations } from "../../dist/db/schema/migration-files.js";
import { migrate, migrationSql } from "../../dist/index.js";
import { lastOf } from "../support/scenario.js";
import { strictModel } from "../support/strict-model.js";
import { createWorld } from "../support/world.js";

async function oldWorld(t) {
  const world = await createWorld(t, { migrated: false });
  const { db } = world;
  await db.query(migrationSql(yokeMigrations().slice(0, 1)));
  const drain = (stage) => db.query("select yoke_private.outbox_drain($1, 100, '{}', false, null)", [stage]);

  /** Does as a worker of 0.1.0 would for the one turn that is due, and leaves the answer for egress. */
  async function answer(usage) {
    await drain("ingestion");
    const [{ turnId, fence, lastSeq }] = (
      await db.one("select * from yoke_private.turns_claim(gen_random_uuid(), 1, '')")
    ).states;
    const body = { parts: [{ type: "text", text: "old answer" }] };
    const step = { number: 1, body, calls: [], trace: { sawSeq: lastSeq, ...usage } };
    await db.query("select yoke_private.turns_commit($1)", [JSON.stringify([{ turnId, fence, step }])]);
  }
  return { ...world, drain, answer, upgrade: () => migrate({ databaseUrl: db.url }) };
}

t.test("copies still to be made keep their gate, and an ended turn its event", async (t) => {
  const world = await oldWorld(t);
  const answered = await world.forum();
  await answered.say("hello");
  await world.answer({});
  const joined = await world.forum({ agents: [] });
  await joined.say("before the agent came");
  const stint = await joined.conversations.addParticipant(joined.id, answered.agent.actorId);

  await world.upgrade();
  await world.worker({ agents: { agent: { model: "demo" } } });
  await world.settled();
  t.match(await joined.monologue(stint), { length: 1, 0: { gate: "history" } });
  t.same(await answered.texts(), ["hello", "old answer"]);
  t.same(await world.db.query("select type from yoke.stream where type like 'agent.turn.%'"), [
    { type: "agent.turn.completed" },
  ]);
});

t.test("a compaction that was asked for is done, and is still no turn", async (t) => {
  const world = await oldWorld(t);
  const forum = await world.forum();
  await forum.say("hello");
  await world.answer({});
  await forum.tenant.agents.compact(forum.id, forum.agent.actorId);

  await world.upgrade();
  const model = strictModel(lastOf);
  await world.worker({ agents: { agent: { model } } });
  await world.settled();
  t.match(model.requests, { length: 1, 0: { purpose: "summary" } });
  t.equal((await forum.turns()).length, 1);
});

t.test("old turns are usage without a model, and today's tokens still count against the cap", async (t) => {
  const world = await oldWorld(t);
  const [kept, deleted] = [await world.forum(), await world.forum()];
  for (const forum of [kept, deleted]) {
    await forum.say("hello");
    await world.answer({ inputTokens: 50, outputTokens: 10 });
  }
  await deleted.conversations.delete(deleted.id);

  await world.upgrade();
  t.match(await world.db.query("select * from yoke.usage"), {
    length: 1,
    0: { conversation_id: kept.id, agent: "agent", model: null, input_tokens: "50", output_tokens: "10", cost: null },
  });
  await world.worker({ agents: { agent: { model: "demo", maxTokensPerDay: 100 } } });
  await kept.say("again");
  t.match((await kept.turnWith("failed")).error, /has used 120 tokens/);
});

t.test("an app's function that a wider view would break stops the upgrade, by name", async (t) => {
  const { db, upgrade } = await oldWorld(t);
  await db.query("create function my_turns() returns setof yoke.turns begin atomic select * from yoke.turns; end");
  await t.rejects(upgrade(), { message: /Nothing was changed.*public\.my_turns\(\) returns the rows of yoke\.turns/ });
  t.equal((await db.query("select from yoke.migrations")).length, 1);
});
