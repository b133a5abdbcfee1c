import { getEventListeners } from "node:events";
import t from "tap";
import { z } from "zod";
import { runTool } from "../../dist/agents/run-tool.js";
import { bodySchema, limits } from "../../dist/core/body.js";
import { call } from "../support/messages.js";
import { makeAgent, neverAborts, Transcript, text } from "./transcript.js";

const city = { type: "object", properties: { city: { type: "string" } }, required: ["city"] };
const tools = {
  weather: { description: "", input: z.object({ city: z.string() }), execute: () => "sunny" },
  refund: { description: "", input: city, approval: true },
};
const never = () => new Promise(() => {});
const nested = (depth) => (depth === 0 ? 1 : { a: nested(depth - 1) });

function step(model, definition, extra) {
  const transcript = new Transcript();
  transcript.post("hello");
  return transcript.takeStep(makeAgent({ model, ...definition }, tools), extra);
}
const answering = (parts, rest) => step(async () => ({ parts, ...rest }));

t.test("a model's text is markdown, and its usage is whole numbers", async (t) => {
  t.strictSame(await answering([text("Hi")], { usage: { inputTokens: 7.4, outputTokens: Number.NaN } }), {
    kind: "step",
    parts: [{ type: "text", text: "Hi", format: "markdown" }],
    calls: [],
    usage: { inputTokens: 7, outputTokens: 0 },
  });
});

t.test("a model that says nothing gives no parts", async (t) => {
  for (const parts of [[], [text("")], [text("\n")], [{ type: "tool_result", toolCallId: "a", output: 1 }]]) {
    t.strictSame((await answering(parts)).parts, []);
  }
});

t.test("each call is planned by its tool", async (t) => {
  const { calls } = await answering([call("weather", { city: "Lima" }), call("refund", '{"city":"Lima"}')]);
  const week = 604_800_000;
  t.strictSame(calls, [
    {
      toolCallId: "call_weather",
      name: "weather",
      kind: "worker",
      approval: false,
      idempotent: false,
      timeoutMs: 60_000,
      approvalTimeoutMs: week,
    },
    {
      toolCallId: "call_refund",
      name: "refund",
      kind: "external",
      approval: true,
      idempotent: false,
      timeoutMs: 600_000,
      approvalTimeoutMs: week,
    },
  ]);
});

t.test("a call that must not run says why, and asks nobody for approval", async (t) => {
  const cases = [
    [call("wether"), /Unknown tool "wether". The tools are: weather, refund/],
    [call("weather", '{"city":"Li'), /cut off, or not a JSON object/],
    [call("weather", { city: 5 }), /input\.city: .*expected string/],
    [call("refund", {}), /required property "city"/],
    [call("refund", { city: 5 }), /input\/city: .*Expected "string"/],
    [call("refund", { city: "Lima", more: nested(70) }), /too deeply nested/],
    [call("refund", { city: "Lima" }), /cut off \(length\)/, "length"],
  ];
  for (const [call, error, cutOff] of cases)
    t.match((await answering([call], { cutOff })).calls, [{ error, approval: false }]);
});

t.test("whatever a model returns can be stored", async (t) => {
  const huge = "語".repeat(limits.bodyBytes);
  const answers = {
    "huge text": [{ type: "reasoning", text: huge }, text(huge), text(huge)],
    "huge input": [call("weather", { city: huge }), { ...text("a"), providerData: huge }],
    "many parts": Array.from({ length: 600 }, (_, n) => (n % 2 ? text("\u0001".repeat(5000)) : call("weather"))),
    "bad ids and names": [call("", {}, ""), call(huge, {}, huge), call("a", { n: 1n }, "x"), call("a", null, "x")],
  };
  for (const [name, returned] of Object.entries(answers)) {
    const { parts, calls } = await answering(returned);
    const ids = parts.flatMap((part) => part.toolCallId ?? []);
    t.ok(bodySchema.safeParse({ parts }).success, name);
    t.ok(Buffer.byteLength(JSON.stringify({ parts })) <= limits.bodyBytes, name);
    t.strictSame(
      calls.map((call) => call.toolCallId),
      [...new Set(ids)],
      name,
    );
  }
});

t.test("a failure is sorted by what can cure it", async (t) => {
  const cases = [
    [
      { status: 429, headers: new Headers({ "retry-after": "90" }) },
      { kind: "transient", retryAfterMs: 90_000 },
    ],
    [
      { statusCode: 503, responseHeaders: { "retry-after-ms": "250" } },
      { kind: "transient", retryAfterMs: 250 },
    ],
    [
      { status: 429, headers: { "retry-after": new Date(0).toUTCString() } },
      { kind: "transient", retryAfterMs: 0 },
    ],
    [
      { status: 429, code: "insufficient_quota" },
      { kind: "transient", outage: { kind: "quota" } },
    ],
    [
      { status: 401, message: "Bad key sk-abc123" },
      { kind: "transient", outage: { kind: "key" }, message: /HTTP 401: Bad key \[redacted\]$/ },
    ],
    [new Error("socket hang up"), { kind: "transient" }],
    [undefined, { kind: "transient" }],
  ];
  for (const [thrown, expected] of cases) {
    await t.rejects(
      step(() => {
        throw thrown;
      }),
      { name: "ModelError", ...expected },
    );
  }
  await t.rejects(
    step(async () => "Hi"),
    { kind: "permanent", message: /must return \{ parts/ },
  );
  await t.rejects(answering([{ type: "text" }]), { kind: "permanent", message: /parts\[0\]\.text/ });
  await t.rejects(answering([], { cutOff: "content-filter" }), { kind: "permanent", message: /content filter/ });
  await t.rejects(answering([text("Half")], { cutOff: "error" }), { kind: "transient" });
});

t.test("a model that ignores its signal is given up on, and its late text is dropped", async (t) => {
  let request;
  const deltas = [];
  const model = (given) => {
    request = given;
    given.onText("early");
    return never();
  };
  await t.rejects(step(model, { modelTimeoutMs: 10 }, { onText: (delta) => deltas.push(delta) }), {
    kind: "transient",
    message: /timed out/,
  });
  request.onText("late");
  t.ok(request.signal.aborted);
  t.strictSame(deltas, ["early"]);
});

t.test("an abort ends a step or a tool with the signal's reason, and leaves no listener", async (t) => {
  const controller = new AbortController();
  const { signal } = controller;
  const reason = new Error("cancelled");
  const tool = { input: {}, execute: never };
  const running = [step(never, {}, { signal }), runTool({ tool, input: {}, context: () => ({}), signal })];
  controller.abort(reason);
  for (const { reason: thrown } of await Promise.allSettled(running)) t.equal(thrown, reason);
  await answering([text("Hi")]);
  t.strictSame(
    [signal, neverAborts].flatMap((target) => getEventListeners(target, "abort")),
    [],
  );
});

const run = (execute, more, input = {}) =>
  runTool({ tool: { input: {}, execute, ...more }, input, context: (signal) => ({ signal }), signal: neverAborts });

t.test("a tool gets its parsed input, and never invalid input", async (t) => {
  const input = z.object({ n: z.number().default(2), id: z.string().transform((id) => id.toUpperCase()) });
  t.strictSame(await run((given) => given, { input }, { id: "a" }), { output: { n: 2, id: "A" }, isError: false });
  t.match(await run(() => t.fail("ran"), { input }), { output: /input\.id/, isError: true });
});

t.test("a tool's failure or silence is an error result", async (t) => {
  t.strictSame(
    await run(() => {
      throw new Error("No such order");
    }),
    { output: "No such order", isError: true },
  );
  t.strictSame(await run(() => Promise.reject({ code: 7 })), { output: { code: 7 }, isError: true });
  let toolSignal;
  const hang = (_input, { signal }) => {
    toolSignal = signal;
    return never();
  };
  t.match(await run(hang, { timeoutMs: 10 }), { output: /timed out after 10 ms/, isError: true });
  t.ok(toolSignal.aborted);
});

t.test("whatever a tool returns can be stored", async (t) => {
  const outputOf = async (value) => (await run(() => value)).output;
  const cycle = { name: "loop" };
  cycle.self = cycle;
  t.equal(await outputOf(undefined), null);
  t.strictSame(await outputOf({ id: 2n ** 64n, at: new Date(0), tags: new Set(["a"]) }), {
    id: "18446744073709551616",
    at: "1970-01-01T00:00:00.000Z",
    tags: ["a"],
  });
  t.match(await outputOf(cycle), /name: 'loop'.*Circular/);
  t.strictSame(await outputOf(nested(60)), nested(60));
  t.equal(await outputOf(nested(61)), JSON.stringify(nested(61)));
  for (const large of ["\n".repeat(3e6), { rows: Array(3e5).fill("語語語") }]) {
    const output = await outputOf(large);
    t.ok(output.includes("clipped") && Buffer.byteLength(JSON.stringify(output)) < limits.bodyBytes);
  }
});
