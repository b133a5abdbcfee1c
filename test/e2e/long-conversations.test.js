import assert from "node:assert/strict";
import fc from "fast-check";
import t from "tap";
import { call } from "../support/messages.js";
import { messageText, promptText, signed, strictModel } from "../support/strict-model.js";
import { until } from "../support/until.js";
import { createWorld, latch, text } from "../support/world.js";

t.setTimeout(400_000);

t.test(
  "5,000 turns in an 8,000-token window are answered, and the first turn's fact reaches every summary",
  async (t) => {
    t.setTimeout(300_000);
    const turns = 5000;
    const world = await createWorld(t);
    const forum = await world.forum();
    const lastTurn = latch();
    const script = async ({ messages }) => {
      const turn = Number.parseInt(messageText(messages.at(-1)), 10);
      // The next post is on its way while this turn is stored, which keeps the test short.
      if (turn < turns) await forum.say(text(`${turn + 1}: and what else is there to say?`, { followUp: true }));
      else lastTurn.resolve();
      return `answer ${turn}`;
    };
    const summarise = (request) => `Known: ${/the door code is \d+/.exec(promptText(request))}`;
    const model = strictModel(script, { window: 8000, summarise });
    await world.worker({ agents: { agent: { model, contextTokens: 8000 } } });
    await forum.say("1: the door code is 4471");
    await lastTurn;
    await world.settled();

    const summaries = model.requests.filter(({ purpose }) => purpose === "summary");
    t.ok(summaries.length > 20, `${summaries.length} summary calls`);
    t.ok(
      [...summaries, model.requests.at(-1)].every((request) => promptText(request).includes("the door code is 4471")),
    );
    t.strictSame([model.refusals, model.overflows], [[], 0]);
    const answers = await world.db.query(
      "select body #>> '{parts,0,text}' as text from yoke.messages where author_participant_id = $1 order by seq",
      [forum.agent.id],
    );
    t.equal(answers.length, turns);
    t.ok(answers.every((answer, index) => answer.text === `answer ${index + 1}`));
    t.ok((await forum.monologue()).length < 500, "a turn reads only the current monologue");
  },
);

const size = fc.constantFrom(0, 0, 0, 600, 5000);
const action = fc.oneof(
  { weight: 3, arbitrary: fc.record({ do: fc.constant("post"), size, followUp: fc.boolean() }) },
  {
    weight: 4,
    arbitrary: fc.record({
      do: fc.constant("step"),
      calls: fc.array(fc.constantFrom("call_0", "fn.lookup:3"), { maxLength: 3 }),
    }),
  },
  { weight: 4, arbitrary: fc.record({ do: fc.constant("finish"), size, pick: fc.nat() }) },
  { weight: 2, arbitrary: fc.record({ do: fc.constantFrom("cancel", "compact", "compact") }) },
);

t.test(
  "any interleaving of posts, steps, cancels and compactions gives prompts that a strict model accepts",
  async (t) => {
    const world = await createWorld(t);
    const marksIn = (request) => [...new Set(promptText(request).match(/<\d+>/g))];
    /** Model calls and tool calls wait here until an action lets them go, or until the run drains. */
    let held;
    let isDraining;
    let model;
    const hold = (kind, signal) =>
      new Promise((resolve) => {
        if (isDraining) return resolve({ size: 0, calls: [] });
        const waiting = { kind, resolve };
        held.add(waiting);
        signal.addEventListener("abort", () => held.delete(waiting));
      });
    const work = {
      description: "",
      input: {},
      execute: async (_, { signal }) => "r".repeat((await hold("finish", signal)).size),
    };
    await world.worker({
      agents: { agent: { model: (request) => model(request), tools: ["work"], contextTokens: 1500 } },
      tools: { work },
    });
    const seen = { compactions: 0, cancels: 0 };

    async function run(actions) {
      held = new Set();
      isDraining = false;
      let steps = 0;
      const script = async ({ signal }) => {
        const { calls } = await hold("step", signal);
        return [
          signed({ type: "reasoning", text: "hm" }),
          signed({ type: "text", text: `step ${++steps}` }),
          ...calls.map((id) => call("work", {}, id)),
        ];
      };
      const summarise = async (request) => {
        await hold("finish", request.signal);
        return `Marks: ${marksIn(request).join("")}`;
      };
      model = strictModel(script, { window: 1500, summarise });
      const forum = await world.forum();
      const waitsForTheTest = async () =>
        held.size > 0 || (await world.db.query("select from yoke.backlog")).length === 0;
      let posts = 0;

      for (const next of actions) {
        if (next.do === "post")
          await forum.say(text(`<${posts++}> ${"p".repeat(next.size)}`, { followUp: next.followUp }));
        if (next.do === "compact")
          await world.db.query("select yoke.agent_compact($1, $2, $3)", [
            forum.tenantId,
            forum.id,
            forum.agent.actorId,
          ]);
        if (next.do === "cancel") {
          const cancel =
            "select yoke.turn_cancel(tenant_id, id) from yoke.turns where conversation_id = $1 and finished_at is null";
          seen.cancels += (await world.db.query(cancel, [forum.id])).length;
        }
        const waiting = [...held].filter(({ kind }) => kind === next.do);
        const chosen = waiting[(next.pick ?? 0) % waiting.length];
        if (held.delete(chosen)) chosen.resolve(next);
        await until(waitsForTheTest, { intervalMs: 3 });
      }

      isDraining = true;
      for (const { resolve } of held) resolve({ size: 0, calls: [] });
      await world.settled();
      await forum.ask("last");
      await world.settled();
      const forwarded = (await forum.texts()).flatMap((said) => /^step (\d+)/.exec(said)?.[1] ?? []).map(Number);
      assert.deepEqual(model.refusals, []);
      assert.deepEqual(
        (await forum.turns()).filter(({ status }) => status === "failed"),
        [],
      );
      assert.equal(marksIn(model.requests.at(-1)).length, posts, "every post is in the prompt or its summary");
      assert.deepEqual(
        forwarded,
        [...new Set(forwarded)].sort((a, b) => a - b),
        "steps are forwarded once and in order",
      );
      seen.compactions +=
        (await world.db.query("select from yoke.monologues where conversation_id = $1", [forum.id])).length - 1;
    }

    const actions = fc.array(action, { minLength: 20, maxLength: 40 });
    await t.resolves(fc.assert(fc.asyncProperty(actions, run), { seed: 20270102, numRuns: 20, endOnFailure: true }));
    t.ok(seen.compactions > 10 && seen.cancels > 5, `${seen.compactions} compactions, ${seen.cancels} cancels`);
  },
);
