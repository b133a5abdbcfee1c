import assert from "node:assert/strict";
import fc from "fast-check";
import t from "tap";
import { summarise } from "../../dist/capabilities/compaction/compact.js";
import { call } from "../support/messages.js";
import { faultIn, messageText, promptText, signed, strictModel } from "../support/strict-model.js";
import { makeAgent, Transcript, text } from "./transcript.js";

const summaryCalls = (model) => model.requests.filter(({ purpose }) => purpose === "summary");
const marksIn = (request) => [...new Set(promptText(request).match(/<\d+>/g))];
/** A summary that keeps every mark such as `<7>` that it was shown. */
const keepMarks = (request) => `Marks: ${marksIn(request).join("")}`;

function longTranscript(turns) {
  const transcript = new Transcript();
  for (let n = 0; n < turns; n++) transcript.exchange(`<${n}> ${"word ".repeat(80)}`, "Noted.");
  return transcript;
}

t.test("a long history becomes a summary and the recent whole turns", async (t) => {
  const model = strictModel(() => "ok", { window: 4000, summarise: keepMarks });
  const transcript = longTranscript(100);
  transcript.post("and now?");
  await transcript.advance(makeAgent({ model, contextTokens: 4000 }));
  const last = model.requests.at(-1);
  t.equal(transcript.compactions, 1);
  t.equal(model.overflows, 0);
  t.ok(summaryCalls(model).length > 3, "it is folded in chunks");
  t.equal(marksIn(last).length, 100);
  t.match(last.messages.slice(0, 3), [{ author: "[summary]" }, { author: "Ann" }, { role: "assistant" }]);
  t.equal(messageText(last.messages.at(-1)), "and now?");
});

t.test("reported usage triggers compaction when the estimate does not", async (t) => {
  const model = strictModel(() => "ok", { window: 4000, tokenize: ({ length }) => length });
  let stepCalls = 0;
  const counting = (request) => {
    if (request.purpose === undefined) stepCalls++;
    return model(request);
  };
  const agent = makeAgent({ model: counting, contextTokens: 4000 });
  const transcript = new Transcript();
  for (let n = 0; n < 30; n++) {
    transcript.post("x".repeat(300));
    await transcript.advance(agent);
  }
  t.ok(transcript.compactions >= 2);
  t.equal(stepCalls, 30, "no step overflowed");
});

t.test("an overflow error triggers compaction, in chunks that the real window takes", async (t) => {
  const model = strictModel(() => "ok", { window: 2000, summarise: keepMarks });
  const transcript = longTranscript(100);
  transcript.post("and now?");
  await transcript.advance(makeAgent({ model }));
  t.equal(marksIn(model.requests.at(-1)).length, 100);
});

t.test("one message over the real window is clipped until it fits", async (t) => {
  const model = strictModel(() => "ok", { window: 4000, tokenize: ({ length }) => length });
  const agent = makeAgent({ model });
  const transcript = new Transcript();
  transcript.post("語".repeat(5000));
  await transcript.advance(agent);
  t.match(promptText(model.requests.find(({ purpose }) => !purpose)), /語{1000}.*clipped/);
  transcript.post("still there?");
  t.match(await transcript.advance(agent), { parts: [{ text: "ok" }] });
});

t.test("a turn longer than the window is compacted around its request", async (t) => {
  const model = strictModel(() => [call("read")], { window: 2000 });
  const agent = makeAgent({ model, contextTokens: 2000 });
  const transcript = new Transcript();
  transcript.post("read the whole book");
  for (let n = 0; n < 60; n++) {
    await transcript.advance(agent);
    transcript.result("call_read", "page ".repeat(400));
  }
  t.ok(transcript.compactions > 1);
  t.equal(messageText(model.requests.at(-1).messages[1]), "read the whole book");
});

t.test("instructions longer than the window fail by name, with no summary call", async (t) => {
  for (const contextTokens of [2000, 100_000]) {
    const model = strictModel(() => "ok", { window: 2000 });
    const agent = makeAgent({ model, contextTokens, instructions: "rule ".repeat(3000) });
    const transcript = longTranscript(3);
    transcript.post("hello");
    await t.rejects(transcript.advance(agent), {
      kind: "permanent",
      message: /instructions and tools .* leave no room/,
    });
    // A window that is not stated has to be found by experiment.
    const probes = contextTokens === 2000 ? [] : ["probe", "probe", "probe"];
    t.strictSame(
      model.requests.map(({ purpose }) => purpose),
      probes,
    );
    t.equal(model.overflows, contextTokens === 2000 ? 0 : 5);
  }
});

t.test("a model that always overflows ends in a permanent error", async (t) => {
  const transcript = longTranscript(20);
  transcript.post("hello");
  await t.rejects(transcript.advance(makeAgent({ model: strictModel(() => "ok", { window: 0 }) })), {
    kind: "permanent",
  });
});

t.test("a blank or cut-off summary is a transient error", async (t) => {
  for (const answer of [" \n", [], { parts: [text("They sai")], cutOff: "length" }]) {
    const agent = makeAgent({ model: strictModel(() => "ok", { summarise: () => answer }), contextTokens: 2000 });
    await t.rejects(longTranscript(30).takeStep(agent), { kind: "transient", message: /summary/ });
  }
});

t.test("a summary that a small window cuts off is asked for again, in smaller pieces", async (t) => {
  const window = 1000;
  /** Writes so many tokens, unless the output limit or the end of the window stops it first. */
  const writing = (tokens) => (request) => {
    const left = window - Math.ceil(promptText(request).length / 4);
    const written = Math.min(tokens, left, request.maxOutputTokens ?? left);
    return { parts: [text("word".repeat(written))], cutOff: written < tokens ? "length" : undefined };
  };
  const summarise = async (tokens) => {
    const transcript = new Transcript();
    for (let n = 0; n < 6; n++) transcript.exchange("x".repeat(480), "ok");
    transcript.post("y".repeat(1200));
    const model = strictModel(() => "ok", { window, summarise: writing(tokens) });
    const { summary } = await transcript.takeStep(makeAgent({ model }));
    return summary.length / 4;
  };
  t.equal(await summarise(150), 150, "a summary that can be finished is kept whole");
  t.equal(await summarise(Infinity), 166, "a model that never stops is heard for twice the words it was asked for");
});

t.test("compacting on demand leaves an open turn and a bare summary alone", async (t) => {
  const agent = makeAgent({ model: strictModel() });
  const transcript = new Transcript();
  const compactNow = () => transcript.compact(agent, { turnId: null });
  t.equal(await compactNow(), null);
  transcript.post("one");
  transcript.post("two");
  t.equal(await compactNow(), null);
  transcript.step("answer");
  transcript.swap(await compactNow());
  t.equal(transcript.entries.length, 1);
  t.equal(await compactNow(), null);
});

t.test("a rebuilt summary sees the earlier one that it is given, and no other", async (t) => {
  const agent = makeAgent({ model: strictModel(undefined, { summarise: keepMarks }) });
  const transcript = new Transcript();
  transcript.add("<1>", { trace: { note: "summary" } });
  transcript.exchange("<3>", "ok");
  const facts = [];
  const prepare = async (step) => [{ kind: "swap", summary: await summarise(step, "<2>", step.entries) }];
  const { summary } = await transcript.takeStep(agent, { hooks: [{ prepare }], facts });
  t.equal(summary, "Marks: <2><3>");
  t.ok(facts[0].inputTokens > 0);
});

const size = fc.constantFrom(0, 10, 10, 10, 400, 3000, 40_000);
const callId = fc.constantFrom("call_0", "call_1", "fn.lookup:3", "");
const action = fc.oneof(
  {
    weight: 4,
    arbitrary: fc.record({ do: fc.constant("post"), size, held: fc.boolean(), author: fc.constantFrom("Ann", "Bob") }),
  },
  {
    weight: 4,
    arbitrary: fc.record({
      do: fc.constant("step"),
      size,
      ids: fc.array(callId, { maxLength: 3 }),
      postMeanwhile: fc.boolean(),
    }),
  },
  { weight: 3, arbitrary: fc.record({ do: fc.constant("result"), size, pick: fc.nat() }) },
  fc.record({ do: fc.constantFrom("cancel", "compact") }),
);

t.test(
  "any run of posts, steps, cancels and compactions loses no post and only appends to a valid prompt",
  async (t) => {
    const property = fc.asyncProperty(
      fc.array(action, { maxLength: 60, size: "max" }),
      fc.constantFrom(1500, 4000, 100_000),
      async (actions, contextTokens) => {
        const transcript = new Transcript();
        let posts = 0;
        let openIds = [];
        let next;
        let previous = { compactions: -1 };
        const post = ({ size = 10, held, author }) =>
          transcript.post(`<${posts++}> ${"p".repeat(size)}`, { author, heldBy: held ? transcript.turnId : undefined });
        const script = (request) => {
          const prompt = JSON.stringify(request.messages).slice(0, -1);
          if (previous.compactions === transcript.compactions)
            assert.ok(prompt.startsWith(previous.prompt), "the prompt only grows");
          previous = { prompt, compactions: transcript.compactions };
          if (next.postMeanwhile) post({});
          return [
            signed({ type: "reasoning", text: "hm" }),
            signed(text(`s${"s".repeat(next.size)}`)),
            ...next.ids.map((id) => call("find", {}, id)),
          ];
        };
        const model = strictModel(script, { window: contextTokens, summarise: keepMarks });
        const agent = makeAgent({ model, contextTokens });

        for (next of [...actions, { do: "cancel" }, { do: "step", size: 0, ids: [] }]) {
          if (next.do === "post") post(next);
          if (next.do === "result" && openIds.length > 0)
            transcript.result(openIds.splice(next.pick % openIds.length, 1)[0], "r".repeat(next.size));
          if (next.do === "step" && openIds.length === 0)
            openIds = (await transcript.advance(agent)).calls.map((call) => call.toolCallId);
          if (next.do === "cancel") {
            openIds = [];
            transcript.turn++;
          }
          const compaction = next.do === "compact" && (await transcript.compact(agent));
          if (compaction) transcript.swap(compaction);
        }
        assert.deepEqual(model.refusals, []);
        assert.equal(marksIn(model.requests.at(-1)).length, posts);
      },
    );
    await t.resolves(fc.assert(property, { seed: 20270102, numRuns: 300 }));
  },
);

t.test("history cut at every possible point never parts a call from its results", async (t) => {
  const model = strictModel(() => "ok");
  const cuts = new Set();
  for (const sameTurn of [false, true]) {
    for (let contextTokens = 100; contextTokens < 3000; contextTokens += 13) {
      const transcript = new Transcript();
      for (let n = 0; n < 20; n++) {
        transcript.post(`question ${n}`);
        transcript.step([call("a"), call("b")]);
        transcript.result("call_a", "A");
        transcript.post("meanwhile");
        transcript.result("call_b", "B");
        if (!sameTurn) transcript.turn++;
      }
      await transcript.advance(makeAgent({ model, contextTokens }));
      const request = model.requests.at(-1);
      const stored = transcript.entries.flatMap(({ body }) => body.parts);
      const count = (type) => stored.filter((part) => part.type === type).length;
      assert.equal(faultIn(request), undefined);
      assert.equal(count("tool_call"), count("tool_result"));
      cuts.add(transcript.entries.length);
    }
  }
  t.ok(cuts.size > 8, `${cuts.size} different cuts`);
});
