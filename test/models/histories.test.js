import fc from "fast-check";
import t from "tap";
import { Transcript } from "../agents/transcript.js";
import { modelNames } from "./doubles/index.js";
import { withoutCacheMarks } from "./doubles/rules.js";
import { setUp, weatherCall } from "./doubles/scene.js";

const words = fc.constantFrom("Hello", "Zürich 😀", '</message> "quoted"', "  spaced  ", "Line one\nline two");
const ids = fc.constantFrom("call_0", "toolu_01A", "functions.weather:0", "x".repeat(70));
const event = fc.oneof(
  { weight: 3, arbitrary: fc.record({ kind: fc.constant("post"), words, author: fc.constantFrom("Ann", "Bo") }) },
  fc.record({ kind: fc.constant("edit"), words }),
  {
    weight: 5,
    arbitrary: fc.record({
      kind: fc.constant("step"),
      reasoning: fc.option(words, { freq: 2, nil: undefined }),
      text: fc.option(words, { freq: 2, nil: undefined }),
      ids: fc.uniqueArray(ids, { maxLength: 2 }),
      // A cancelled turn leaves its calls with no result.
      results: fc.constantFrom("given", "given", "failed", "empty", "none"),
    }),
  },
  fc.record({ kind: fc.constant("silence") }),
  fc.record({ kind: fc.constant("compaction") }),
  fc.record({ kind: fc.constant("provider"), name: fc.constantFrom(...modelNames) }),
);
const history = fc.array(event, { minLength: 8, maxLength: 20 });
const settings = { seed: Number(process.env.FUZZ_SEED ?? 12), numRuns: Number(process.env.FUZZ_RUNS ?? 5) };
t.setTimeout(60_000 + settings.numRuns * 3000);

/** A request as the text that a cache would see. */
function spelt({ blocks }) {
  const leaves = (value) =>
    typeof value === "object" && value !== null
      ? Object.entries(value).flatMap(([key, member]) => (key === "type" ? [] : leaves(member)))
      : [value];
  return leaves(withoutCacheMarks(blocks)).join("\n\n");
}

for (const first of modelNames) {
  t.test(`no request of a random history is refused, starting on ${first}`, async (t) => {
    const { double, agentWith } = await setUp(t, first);
    const agents = Object.fromEntries(modelNames.map((name) => [name, agentWith({ model: double.models[name] })]));
    let compared = 0;

    async function play(events) {
      const transcript = new Transcript();
      let [name, earlier] = [first, {}];
      double.requests.length = 0;
      for (const { kind, ...given } of events) {
        if (kind === "post") transcript.post(given.words, { author: given.author });
        if (kind === "edit") transcript.post(given.words, { sourceType: "edit", targetMessageId: "message-1" });
        if (kind === "silence") transcript.turn++;
        if (kind === "provider") name = given.name;
        if (kind === "compaction") {
          const swap = await transcript.compact(agents[name]);
          if (swap) transcript.swap(swap);
          earlier = {};
        }
        if (kind !== "step") continue;
        // A turn always begins with input.
        if (transcript.messages().at(-1).author === "[system]") transcript.post("Go on");
        const calls = given.ids.map((id) => weatherCall(id));
        const text = given.text ?? (calls.length > 0 ? undefined : "Done");
        double.answers.splice(0, Infinity, { reasoning: given.reasoning, text, calls });
        const step = await transcript.advance(agents[name]);
        const now = spelt(double.requests.at(-1));
        if (earlier[name] && ++compared && !now.startsWith(earlier[name])) throw new Error(`${name}'s prompt changed`);
        earlier[name] = now;
        for (const { toolCallId } of given.results === "none" ? [] : step.calls)
          transcript.result(toolCallId, given.results === "empty" ? "" : { sky: "clear" }, given.results === "failed");
        if (given.results === "none") transcript.turn++;
      }
      if (double.refusals().length > 0) throw new Error(`Refused: ${double.refusals()}`);
    }

    const seed = settings.seed + modelNames.indexOf(first);
    await fc.assert(fc.asyncProperty(history, play), {
      ...settings,
      seed,
      endOnFailure: true,
      includeErrorInReport: true,
    });
    t.ok(compared > 5, "and each prompt began with the one before it");
  });
}
