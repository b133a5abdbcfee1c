import t from "tap";
import { call } from "../support/messages.js";
import { strictModel } from "../support/strict-model.js";
import { makeAgent, Transcript, text } from "./transcript.js";

const stageNames = ["loadHistory", "prepare", "buildPrompt", "callModel", "readAnswer", "review", "commit"];
const tools = { refund: { description: "", input: {} }, lookup: { description: "", input: {} } };

function step(model, ...hooks) {
  const transcript = new Transcript();
  transcript.post("hello");
  return transcript.takeStep(makeAgent({ model }, tools), { hooks: hooks.map((given) => ({ order: 0, ...given })) });
}

/** Hooks that note their stage in `visited`, and then do what `others` has for it. */
const visiting = (visited, others = {}) =>
  Object.fromEntries(
    stageNames.map((name) => [
      name,
      (context) => {
        visited.push(name);
        return others[name]?.(context);
      },
    ]),
  );

t.test("a hook follows each stage, in order", async (t) => {
  const visited = [];
  t.match(
    await step(
      strictModel(() => "ok"),
      visiting(visited),
    ),
    { parts: [{ text: "ok" }] },
  );
  t.same(visited, stageNames);
});

t.test("what a hook changes reaches the model, the calls and the commit", async (t) => {
  const model = strictModel(() => [text("card 4111"), call("refund")]);
  const { parts, calls } = await step(model, {
    prepare(context) {
      context.instructions = "Be brief.";
      context.tools = new Map([...context.tools].filter(([name]) => name === "lookup"));
    },
    review({ answer }) {
      answer.parts[0].text = "card ****";
    },
  });
  t.match(model.requests[0], { instructions: "Be brief.", tools: { length: 1, 0: { name: "lookup" } } });
  t.equal(parts[0].text, "card ****");
  t.match(calls, [{ error: /Unknown tool "refund"/ }]);
});

t.test("a hook that gives changes skips to the commit", async (t) => {
  const [visited, model] = [[], strictModel()];
  const release = { kind: "release", delayMs: 5 };
  t.same(await step(model, { prepare: () => [release] }, visiting(visited)), release);
  t.same(visited, ["loadHistory", "commit"]);
  t.same(model.requests, []);
});

t.test("the changes that a hook gives at the commit are stored with the step, and ahead of it", async (t) => {
  let kinds;
  const note = ({ changes }) => {
    kinds = changes.map(({ kind }) => kind);
  };
  await step(strictModel(), { commit: () => [{ kind: "refusal", seqs: [] }] }, { commit: note });
  t.same(kinds, ["refusal", "step"]);
});

t.test("another pass starts from a fresh preparation, and there is an end to passes", async (t) => {
  const model = strictModel(() => "ok");
  const prepare = (context) => {
    context.instructions += "Once.";
  };
  await step(model, { prepare, review: () => (model.requests.length < 3 ? "again" : undefined) });
  t.same(
    model.requests.map(({ instructions }) => instructions),
    ["Once.", "Once.", "Once."],
  );
  await t.rejects(step(model, { prepare: () => "again" }), { kind: "permanent", message: /started over 100 times/ });
});

t.test("an error that no hook recovers from is the step's", async (t) => {
  let calls = 0;
  const flaky = async () => (++calls === 1 ? Promise.reject(new Error("down")) : { parts: [text("ok")] });
  t.match(await step(flaky, { recover: () => false }, { recover: () => true }), { parts: [{ text: "ok" }] });
  calls = 0;
  await t.rejects(step(flaky, { recover: () => false }), { kind: "transient", message: /down/ });
});

t.test("middleware nests by order, and one outside the deadline can fall back on another model", async (t) => {
  const entered = [];
  const noting = (order) => ({ order, middleware: (given, next) => entered.push(order) && next(given) });
  const spare = { name: "spare", call: async () => ({ parts: [text("from the spare")] }) };
  const fallBack = (given, next) => next(given).catch(({ kind }) => kind && next({ ...given, model: spare }));
  const down = () => Promise.reject({ status: 503 });
  const { parts } = await step(down, noting(60), noting(-1), { order: 10, middleware: fallBack });
  t.equal(parts[0].text, "from the spare");
  t.same(entered, [-1, 60, 60]);
});
