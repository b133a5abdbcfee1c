import { once } from "node:events";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import t from "tap";
import { stringifyJson } from "../../dist/core/json.js";
import { neverAborts } from "../agents/transcript.js";
import { until } from "../support/until.js";
import { anthropic } from "./doubles/anthropic.js";
import { chunk } from "./doubles/chat.js";
import { responses } from "./doubles/responses.js";
import { sse } from "./doubles/rules.js";
import { setUp } from "./doubles/scene.js";

/** Gives a function that has the server answer with a body, or as a function writes it, and makes one model call. */
async function caller(t, name = "compatible") {
  const scene = await setUp(t, name);
  const tools = [{ name: "weather", description: "The weather", inputSchema: { type: "object" } }];
  const call = (body, { status = 200, headers, ...request } = {}) => {
    const text = Array.isArray(body) ? body.map(sse).join("") : body;
    scene.answers.push(typeof body === "function" ? body : (response) => response.writeHead(status, headers).end(text));
    const messages = scene.transcript.messages();
    return scene.agent.model.call({ signal: neverAborts, instructions: "", messages, tools, ...request });
  };
  return call;
}

const piece = (fields, name, input) => chunk({ tool_calls: [{ ...fields, function: { name, arguments: input } }] });
const [lima, oslo] = ['{"city":"Lima"}', '{"city":"Oslo"}'];
const called = [chunk({}, "tool_calls"), "[DONE]"];
const first = { index: 0, id: "a" };

const oneCall = {
  "arguments as an object": [piece(first, "weather", { city: "Lima" }), ...called],
  "no finish_reason": [piece(first, "weather", lima), "[DONE]"],
  "no finish_reason and no [DONE]": [piece(first, "weather", lima)],
  "the reason stop": [piece(first, "weather", lima), chunk({}, "stop")],
  "no id": [piece({ index: 0 }, "weather", lima), ...called],
  "an index from 1": [piece({ index: 1, id: "a" }, "weather", lima), ...called],
  "the name after the arguments": [piece(first, null, lima), piece({ index: 0 }, "weather"), ...called],
  "the id and name in each piece": [piece(first, "weather", '{"city":'), piece(first, "weather", '"Lima"}'), ...called],
  "a new id in each piece": [
    piece(first, "weather", '{"city":'),
    piece({ index: 0, id: "b" }, "", '"Lima"}'),
    ...called,
  ],
  "empty arguments first": [piece(first, "weather", "{}"), piece({ index: 0 }, null, lima), ...called],
  function_call: [chunk({ function_call: { name: "weather", arguments: lima } }, "function_call")],
};
const twoCalls = {
  "no index": [piece({ id: "a" }, "weather", lima), piece({ id: "b" }, "weather", oslo), ...called],
  "no index and no id": [piece({ id: "" }, "weather", lima), piece({ id: "" }, "weather", oslo), ...called],
  "one index": [piece(first, "weather", lima), piece({ index: 0, id: "b" }, "weather", oslo), ...called],
  "one id": [piece(first, "weather", lima), piece({ index: 1, id: "a" }, "weather", oslo), ...called],
  "mixed pieces": [
    piece(first, "weather", ""),
    piece({ index: 1, id: "b" }, "weather", oslo),
    piece({ index: 0 }, null, lima),
    ...called,
  ],
};

t.test("calls are read from almost compatible streams", async (t) => {
  const call = await caller(t);
  for (const [cities, streams] of [
    [["Lima"], oneCall],
    [["Lima", "Oslo"], twoCalls],
  ]) {
    for (const [fault, events] of Object.entries(streams)) {
      const { parts, cutOff } = await call(events).catch((error) => ({ parts: [], cutOff: error.message }));
      const calls = parts.map(({ name, input }) => `${name} ${input.city}`);
      t.strictSame([calls, cutOff], [cities.map((city) => `weather ${city}`), undefined], fault);
    }
  }
});

t.test("a whole call with no finish_reason also runs on the app's own AI SDK model", async (t) => {
  const call = await caller(t, "sdkCompatible");
  t.match(await call(oneCall["no finish_reason"]), { parts: [{ input: { city: "Lima" } }], cutOff: undefined });
  await t.rejects(call([piece(first, "weather", '{"city":"Li')]), { kind: "transient" });
});

t.test("arguments that come as an object keep their digits", async (t) => {
  const call = await caller(t);
  const input = '{"id":9007199254740993,"list":[0.10000000000000000001,"9007199254740993"]}';
  const { parts } = await call(sse(piece(first, "weather", "?")).replace('"?"', input) + sse(called[0]));
  t.equal(parts[0].providerData.input, input);
});

t.test("a call goes back to the server with its digits", async (t) => {
  const { answers, ask, sent } = await setUp(t, "compatible");
  const input = '{"id":9007199254740993}';
  answers.push({ calls: [{ id: "a", name: "weather", input }] });
  await ask("Close it");
  t.equal(sent().messages[2].tool_calls[0].function.arguments, input);
});

t.test("text is read from almost compatible streams", async (t) => {
  const [he, llo, stop] = [chunk({ content: "Hé" }), chunk({ content: "llo" }), chunk({}, "stop")];
  const plain = [he, llo, stop].map(sse).join("");
  const thinking = { type: "thinking", thinking: [{ type: "text", text: "Hmm" }] };
  const streams = {
    "[DONE] with no finish_reason": [he, llo, "[DONE]"],
    "no blank lines": plain.replaceAll("\n\n", "\n"),
    "no end to the last line": plain.trimEnd(),
    "CRLF, a byte order mark and no spaces": `\ufeff${plain.replaceAll("\n", "\r\n").replaceAll("data: ", "data:")}`,
    "comments and pings": `: waiting\n\nevent: ping\ndata: 12:00\n\ndata:\n\n${plain}`,
    "chunks with no choices": [{}, { choices: null }, he, { choices: [{}] }, llo, stop, { usage: null }],
    "an empty finish_reason": [chunk({ content: "Hé" }, ""), chunk({ content: "llo" }, "eos")],
    "a list of parts": [chunk({ content: [thinking, { type: "text", text: "Héllo" }] }), stop],
    "no stream": JSON.stringify({ choices: [{ message: { content: "Héllo" }, finish_reason: "stop" }] }, null, 2),
    "rubbish after [DONE]": [he, llo, stop, "[DONE]", "{"],
    "no end after [DONE]": (response) => response.write(plain + sse("[DONE]")),
  };
  for (const [fault, stream] of Object.entries(streams)) {
    const { parts, cutOff } = await (await caller(t))(stream).catch((error) => ({ parts: [], cutOff: error.message }));
    t.strictSame([parts.at(-1)?.text, cutOff], ["Héllo", undefined], fault);
  }
});

t.test("an answer without a reason has broken off, unless the server never gives one", async (t) => {
  const call = await caller(t);
  const start = chunk({ content: "Your refund of" });
  await t.rejects(call([start]), { kind: "transient" });
  await t.rejects(call([piece(first, "weather", '{"city":"Li')]), { kind: "transient" });
  await call([start, chunk({}, "stop"), "[DONE]"]);
  await t.rejects(call([start, "[DONE]"]), { kind: "transient" });
});

t.test("an error names the provider's reason, in whatever body it came", async (t) => {
  const detail = [{ loc: ["body", "top_k"], msg: "Not permitted", input: "private" }];
  const bodies = [
    [[{ error: { code: 400, message: "The reason" } }]],
    [{ message: "The reason", type: "invalid_request_error" }],
    [{ error: "The reason" }],
    [{ detail: "The reason" }],
    [{ statusCode: 400, error: "Bad Request", message: "The reason" }],
    [{ error: { message: "Provider returned error", metadata: { raw: '{"error":{"message":"The reason"}}' } } }],
    [{ object: "error", message: { detail } }, "body.top_k: Not permitted"],
    ["The reason\n"],
    ["<html><head><title>The reason</title></head></html>"],
    [{ echo: "private" }, "Bad Request"],
  ];
  for (const name of ["compatible", "sdkCompatible", "anthropic"]) {
    const call = await caller(t, name);
    for (const [body, reason = "The reason"] of bodies) {
      const error = await call(typeof body === "string" ? body : JSON.stringify(body), { status: 400 }).catch((e) => e);
      t.equal(error.message, `The model call failed with HTTP 400: ${reason}`, name);
    }
  }
});

t.test("an error inside a stream names its reason", async (t) => {
  const call = await caller(t);
  const error = { message: "The reason", code: 503 };
  const streams = [[{ error }], [{ object: "error", ...error }], [{ choices: [{ error }] }], JSON.stringify({ error })];
  for (const stream of [...streams, `error: ${JSON.stringify(error)}\n\n`])
    await t.rejects(call(stream), { kind: "transient", message: /HTTP 503: The reason$/ });
});

t.test("a redirect is not followed, and the error says where it led", async (t) => {
  const redirect = { status: 308, headers: { location: "/v2?key=secret" } };
  await t.rejects((await caller(t))("", redirect), { kind: "permanent", message: /to \/v2: give/ });
});

for (const name of ["compatible", "anthropic"]) {
  t.test(`${name}: a body that never ends is given up, and its connection closed`, async (t) => {
    const call = await caller(t, name);
    let closed;
    const endless = (status, start, more) => (response) => {
      closed = once(response, "close");
      response.writeHead(status).write(start);
      response.on("drain", () => response.write(more)).write(more);
    };
    const block = "x".repeat(100_000);
    const cases = [
      [endless(200, "data: ", block), /an event of more than/],
      [endless(200, '{"a":"', block), /an answer of more than/],
      [endless(503, "Down ", block), /HTTP 503: Down/],
    ];
    if (name === "compatible") cases.push([endless(200, ":\n", sse(piece(first, "f", block))), /calls of more than/]);
    for (const [answer, message] of cases) {
      await t.rejects(call(answer), { message });
      await closed;
    }
  });
}

for (const [name, events] of [
  ["anthropic", anthropic.stream({ text: "one two six " }, { messages: [] })],
  ["openai", responses.stream({ text: "one two six " }, { model: "gpt-5" }, 1)],
  ["compatible", [..."one two six ".match(/..../g).map((content) => chunk({ content })), chunk({}, "stop")].map(sse)],
]) {
  t.test(`${name}: each delta is passed on before the next is sent, and an abort closes the connection`, async (t) => {
    const call = await caller(t, name);
    const deltas = [];
    const paced = async (response) => {
      for (const event of events) {
        response.write(event);
        const [word] = /(one|two|six) /.exec(event) ?? [];
        if (word) await until(() => deltas.includes(word), { intervalMs: 1 });
      }
      response.end();
    };
    t.match(await call(paced, { onText: (delta) => deltas.push(delta) }), { parts: [{ text: "one two six " }] });

    const controller = new AbortController();
    let closed;
    const held = (response) => {
      closed = once(response, "close");
      response.write(events.slice(0, -1).join(""));
    };
    const onText = () => controller.abort(new Error("Cancelled"));
    await t.rejects(call(held, { signal: controller.signal, onText }), { message: "Cancelled" });
    await closed;
  });
}

t.test("a long number in Gemini's call keeps its digits", async (t) => {
  const { answers, agent, transcript } = await setUp(t, "google");
  const args = '{"id":9007199254740993,"more":[0.1234567890123456789,"7",8]}';
  const content = `{"role":"model","parts":[{"functionCall":{"name":"weather","args":${args}}}]}`;
  answers.push((response) => response.end(`data: {"candidates":[{"content":${content},"finishReason":"STOP"}]}\n\n`));
  transcript.post("Close it");
  const { parts } = await transcript.advance(agent);
  t.equal(stringifyJson(parts[0].input), args);
});

t.test("a call that the app's own Gemini package may have rounded does not run", async (t) => {
  const { answers, agentWith, transcript, env } = await setUp(t, "google");
  const google = createGoogleGenerativeAI({
    apiKey: env.GOOGLE_GENERATIVE_AI_API_KEY,
    baseURL: new URL("/v1beta", env.GOOGLE_GENERATIVE_AI_BASE_URL).href,
  });
  const agent = agentWith({ model: google("gemini-2.5-flash") });
  const callWith = (id) => {
    const content = `{"role":"model","parts":[{"functionCall":{"name":"weather","args":{"id":${id}}}}]}`;
    answers.push((response) => response.end(`data: {"candidates":[{"content":${content},"finishReason":"STOP"}]}\n\n`));
    return transcript.advance(agent);
  };
  transcript.post("Close it");
  for (const id of ["9007199254740993", "0.1234567890123456789"]) {
    await t.rejects(callWith(id), { kind: "permanent", message: /rounded a long number/ });
  }
  t.strictSame((await callWith("9007199254740991")).parts[0].input, { id: 9007199254740991 });
});
