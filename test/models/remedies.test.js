// The quirks that a refusal calls for. Each is tried once, and then remembered for the model and key.
import t from "tap";
import { Transcript } from "../agents/transcript.js";
import { call } from "../support/messages.js";
import { demand } from "./doubles/rules.js";
import { setUp, weatherCall } from "./doubles/scene.js";

const answersIn = ({ messages }) => messages.filter(({ role }) => role === "assistant");
const callsIn = (body) => answersIn(body).flatMap(({ tool_calls = [] }) => tool_calls);

const servers = {
  "streams reasoning, and refuses it in a request": {
    rule: (body) =>
      demand(
        answersIn(body).every((message) => !("reasoning_content" in message || "reasoning" in message)),
        "'messages.2' : for 'role:assistant' property 'reasoning_content' is unsupported",
      ),
  },
  "demands reasoning_content on every answer, after a compaction": {
    rule: (body) =>
      demand(
        answersIn(body).every((message) => message.reasoning_content),
        "The `reasoning_content` in the thinking mode must be passed back to the API.",
      ),
    reasoningField: "reasoning_content",
  },
  "demands a thought signature on a call that it did not make": {
    rule: (body) =>
      demand(
        callsIn(body).every((call) => call.extra_content?.google.thought_signature),
        "Function call is missing a thought_signature in functionCall parts.",
      ),
  },
  "takes only call ids of nine characters": {
    rule(body) {
      for (const { id } of callsIn(body))
        demand(/^[a-z0-9]{9}$/i.test(id), `Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`);
    },
  },
  "has no system role": {
    rule: ({ messages }) => demand(messages[0].role === "user", "Jinja Exception: System role not supported", 500),
    check: (t, { messages }) => t.match(JSON.stringify(messages[0].content), /Be brief.*Earlier/),
  },
  "knows the output limit only as max_completion_tokens": {
    rule: (body) =>
      demand(!("max_tokens" in body), "'max_tokens' is not supported with this model. Use 'max_completion_tokens'."),
    check: (t, body) => t.equal(body.max_completion_tokens, 99),
  },
  "takes no temperature": {
    rule: (body) => demand(!("temperature" in body), "Unsupported value: 'temperature' does not support 0.2"),
  },
  "refuses stream_options": {
    rule: (body) => demand(!("stream_options" in body), "body.stream_options: Extra inputs are not permitted", 422),
    names: ["compatible"],
  },
};

const settings = { maxOutputTokens: 99, temperature: 0.2 };

/** A turn as a compaction leaves it, with no reasoning and no signature. */
function copiedTurn(transcript) {
  transcript.post("Earlier");
  transcript.step([call("weather")]);
  transcript.result("call_weather", "rain");
  transcript.step("Rain");
  transcript.turn++;
}

for (const [habit, server] of Object.entries(servers)) {
  const { rule, check, reasoningField = "reasoning", names = ["compatible", "sdkCompatible"] } = server;
  t.test(`a server that ${habit} is answered, and later steps cost one request`, async (t) => {
    for (const name of names) {
      const { double, answers, transcript, ask, agentWith, count, sent, refusals } = await setUp(t, name, settings);
      double.rule = rule;
      copiedTurn(transcript);
      answers.push({ reasoning: "Let me look", reasoningField, calls: [weatherCall()] });
      t.equal(await ask("Weather?"), "ok", name);
      t.ok(refusals().length > 0);
      t.equal(await count(() => ask("And now?", { by: agentWith(settings) })), 1, "also for an agent loaded afresh");
      check?.(t, sent());
    }
  });
}

t.test("a server with several habits is answered", async (t) => {
  const { double, transcript, ask, count } = await setUp(t, "compatible", settings);
  double.rule = (body) =>
    Object.values(servers)
      .slice(1)
      .forEach(({ rule }) => void rule(body));
  copiedTurn(transcript);
  t.ok((await count(() => ask("Weather?"))) <= 8, "after one refusal for each");
  t.equal(await count(() => ask("And now?")), 1);
});

t.test("a remedy is dropped when another server takes the address", async (t) => {
  const { double, transcript, ask, count } = await setUp(t, "compatible");
  const [refusing, demanding] = Object.values(servers);
  copiedTurn(transcript);
  for (const { rule } of [demanding, refusing, demanding]) {
    double.rule = rule;
    t.equal(await ask("Hello"), "ok");
    t.equal(await count(() => ask("Again")), 1);
  }
});

t.test("nothing is learnt from a remedy that did not help, or for another model or temperature", async (t) => {
  const { double, ask, agentWith, sent } = await setUp(t, "compatible", { temperature: 0.2 });
  double.rule = (body) => demand(!JSON.stringify(body).includes("fever"), "Refused: 'what temperature is a fever'");
  await t.rejects(ask("What temperature is a fever?", { on: new Transcript() }), { refusedContent: true });
  await ask("Hello");
  t.equal(sent().temperature, 0.2);

  double.rule = ({ model, temperature = 0 }) => demand(model !== "local" || temperature <= 1, "temperature: over 1");
  await ask("Hello", { by: agentWith({ temperature: 1.5 }) });
  await ask("Hello");
  t.equal(sent().temperature, 0.2);
  await ask("Hello", { by: agentWith({ model: "openai-compatible:other", temperature: 1.5 }) });
  t.equal(sent().temperature, 1.5);
});

t.test("what one tenant wrote takes neither the system role nor reasoning from another", async (t) => {
  const { double, answers, ask, agentWith, sent } = await setUp(t, "compatible");
  double.rule = (body) => {
    const [{ role, content }] = body.messages;
    demand(role !== "system" || content.length < 600, "The system message is too long");
    demand(!JSON.stringify(body).includes("Damaged"), "The reasoning of messages.1 is not valid");
  };
  const other = { tenantId: "other", on: new Transcript(), by: agentWith({ instructions: "Be kind. ".repeat(70) }) };
  answers.push({ reasoning: "Damaged", text: "Hi" }, { text: "Yes" }, { reasoning: "Sound", text: "Hi" });
  for (const tenant of [other, other, { tenantId: "acme" }, { tenantId: "acme" }]) await ask("Hello", tenant);
  t.equal(sent().messages[0].role, "system");
  t.match(answersIn(sent()), [{ reasoning_content: "Sound" }]);
});

t.test("a refusal that echoes a post about credit or keys is no outage", async (t) => {
  const { answers, ask } = await setUp(t, "compatible");
  for (const input of ["What is my credit balance?", "It says: invalid API key", '{"code":"insufficient_quota"}']) {
    const detail = [{ loc: ["body", "messages", 1], msg: "Input should be valid", input }];
    answers.push((response) => response.writeHead(400).end(JSON.stringify({ detail })));
    await t.rejects(ask(input, { on: new Transcript() }), { kind: "permanent", refusedContent: true }, input);
  }
});
