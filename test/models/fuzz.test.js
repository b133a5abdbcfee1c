// Feeds the readers streams that are whole, and streams that are damaged. FUZZ_SECONDS=300 runs it for that long.
import { Readable } from "node:stream";
import fc from "fast-check";
import t from "tap";
import { setGlobalDispatcher } from "undici";
import { ModelError } from "../../dist/core/errors.js";
import { createModelResolver } from "../../dist/models/index.js";
import { neverAborts, Transcript } from "../agents/transcript.js";
import { anthropic } from "./doubles/anthropic.js";
import { chat } from "./doubles/chat.js";
import { responses } from "./doubles/responses.js";
import { sse } from "./doubles/rules.js";
import { providerEnv } from "./mock-provider.js";

const seconds = Number(process.env.FUZZ_SECONDS ?? 0);
const seed = Number(process.env.FUZZ_SEED ?? 12);
const msForOneInput = 5000;
t.setTimeout((seconds + 120) * 1000);

// A socket would join the chunks again, so the body is handed over without one.
let served;
setGlobalDispatcher({ dispatch() {}, request: async () => ({ headers: {}, ...served }) });
const resolve = createModelResolver(providerEnv("http://127.0.0.1:1"));
const protocols = { "openai-compatible:m": chat, "anthropic:claude-sonnet-5-5": anthropic, "openai:gpt-5": responses };
const tools = [{ name: "f", description: "A tool", inputSchema: { type: "object" } }];

function read(model, bytes, cuts, statusCode = 200) {
  const edges = [0, ...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  served = { statusCode, body: Readable.from(edges.slice(1).map((end, at) => bytes.subarray(edges[at], end))) };
  return resolve(model).call({ signal: neverAborts, instructions: "", messages: new Transcript().messages(), tools });
}

// Markup and outer white space are other quirks' business.
const words = fc.string({ unit: "grapheme", maxLength: 30 }).map((text) => `A${text.replace(/[<[`]/g, "")}\r\n.`);
const input = fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 }), { maxKeys: 3 }).map(JSON.stringify);
const calls = fc
  .array(input, { maxLength: 3 })
  .map((all) => all.map((input, n) => ({ id: `c${n}`, name: "f", input })));
const answer = fc.record({ reasoning: fc.option(words, { nil: undefined }), text: words, calls });
const model = fc.constantFrom(...Object.keys(protocols));
const cuts = fc.array(fc.nat(), { maxLength: 40 });
const eventsOf = (model, answer) => protocols[model].stream(answer, { model: "m", messages: [] }, 1);

const deep = (open, close) => `${open.repeat(50_000)}1${close.repeat(50_000)}`;
const rubbish = fc.oneof(
  { weight: 20, arbitrary: fc.json({ maxDepth: 2 }) },
  { weight: 10, arbitrary: fc.constantFrom("null", "[]", "{}", '""', "-1", "1e999", '{"__proto__":{"x":1}}') },
  fc.constantFrom(deep("[", "]"), deep('{"error":', "}"), `"${"\\\\ ".repeat(100_000)}"`, "9".repeat(100_000)),
);

/** Puts other JSON in the place of one value of an event. */
function withValue(event, place, json) {
  const data = /^data: (\{.*)$/m.exec(event)?.[1];
  if (!data) return event;
  const values = [...data.matchAll(/(?<=":)(?:"(?:[^"\\]|\\.)*"|null|\d+|\{[^{}]*\}|\[[^[\]]*\])/g)];
  const { 0: old = "", index = 0 } = values[place % values.length] ?? {};
  return sse(data.slice(0, index) + json + data.slice(index + old.length));
}

const damages = {
  value: (event, place, json) => (event.length < 5000 ? withValue(event, place, json) : event),
  drop: () => "",
  twice: (event) => event + event,
  cut: (event, place) => event.slice(0, place % (event.length + 1)),
  byte: (event, place) => event.slice(0, place % 200) + String.fromCharCode(place % 256) + event.slice(place % 200),
  other: (event, _place, json) => sse(json) + event,
};
const damage = fc.tuple(
  fc.constantFrom("value", "value", "value", ...Object.keys(damages)),
  fc.nat(),
  fc.nat(),
  rubbish,
);

async function check(t, property, share) {
  let [runs, slowestMs] = [0, 0];
  const end = Date.now() + seconds * 1000 * share;
  do {
    let start;
    const timed = property.beforeEach(() => {
      start = process.cpuUsage();
    });
    timed.afterEach(() => {
      const { user, system } = process.cpuUsage(start);
      slowestMs = Math.max(slowestMs, (user + system) / 1000);
    });
    await fc.assert(timed, { seed: seed + runs, numRuns: 100, timeout: 60_000, includeErrorInReport: true });
    runs += 100;
  } while (Date.now() < end);
  t.ok(slowestMs < msForOneInput, `${runs} inputs, of which the slowest took ${Math.round(slowestMs)} ms of CPU`);
}

t.test("a whole stream reads the same wherever it is split", (t) =>
  check(
    t,
    fc.asyncProperty(model, answer, cuts, async (model, answer, cuts) => {
      const { parts } = await read(model, Buffer.from(eventsOf(model, answer).join("")), cuts);
      const got = parts.map((part) => part.text ?? part.providerData.input);
      const wanted = [answer.reasoning ?? [], answer.text, answer.calls.map(({ input }) => input)].flat();
      return JSON.stringify(got) === JSON.stringify(wanted);
    }),
    0.25,
  ),
);

t.test("a damaged stream gives an answer or a ModelError, and is no fault of the reader's", (t) =>
  check(
    t,
    fc.asyncProperty(
      ...[model, answer, cuts, fc.array(damage, { minLength: 1, maxLength: 4 }), fc.constantFrom(200, 200, 200, 400)],
      async (model, answer, cuts, changes, status) => {
        const events = eventsOf(model, answer);
        for (const [kind, at, place, json] of changes)
          events[at % events.length] = damages[kind](events[at % events.length], place, json);
        const body = Buffer.from(status === 200 ? events.join("") : changes[0][3]);
        const outcome = await read(model, body, cuts, status).catch((error) => error);
        if (!(outcome instanceof Error))
          return outcome.parts.every((part) => typeof (part.text ?? part.name) === "string");
        // A slip in Yoke's own reader would show as one of these.
        const isSlip = /Cannot read prop|is not (a function|iterable)|call stack|Cannot convert/.test(outcome.message);
        if (!(outcome instanceof ModelError) || (isSlip && model.includes("compatible"))) throw outcome;
      },
    ),
    0.75,
  ),
);
