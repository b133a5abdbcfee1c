// The quirks that shape every request, so that none is refused.
import t from "tap";
import { call } from "../support/messages.js";
import { demand } from "./doubles/rules.js";
import { setUp, weatherCall } from "./doubles/scene.js";
import { attach, readBlob } from "./files.js";

const histories = {
  "two posts in a row": (transcript) => transcript.post("First"),
  "a silence"(transcript) {
    transcript.exchange("Hello", "Hi");
    transcript.post("First");
    transcript.turn++;
  },
  "a summary": (transcript) => transcript.add("First", { trace: { note: "summary" } }),
  "a tool's result"(transcript) {
    transcript.post("First");
    transcript.step([call("weather")]);
    transcript.result("call_weather", "sunny");
  },
};

for (const name of ["compatible", "sdkCompatible", "bedrock"]) {
  t.test(`${name}: where roles must alternate, a post is answered after anything`, async (t) => {
    for (const [before, write] of Object.entries(histories)) {
      const { transcript, ask, requests } = await setUp(t, name);
      write(transcript);
      t.equal(await ask("Second"), "ok", before);
      t.equal(requests.length, 1);
      t.match(JSON.stringify(requests[0].body.messages), /First.*Second/);
    }
  });
}

t.test("Gemini gets the results of one step in one turn", async (t) => {
  const { answers, ask, refusals } = await setUp(t, "google");
  answers.push({ calls: [weatherCall("a"), weatherCall("b")] });
  t.equal(await ask("Weather?"), "ok");
  t.strictSame(refusals(), []);
});

t.test("a protocol that takes any order gets no words that the agent never said", async (t) => {
  const { transcript, ask, sent } = await setUp(t, "anthropic");
  histories["a tool's result"](transcript);
  await ask("Second");
  t.strictSame(
    sent().messages.map(({ role }) => role),
    ["user", "assistant", "user"],
  );
});

for (const name of ["compatible", "sdkCompatible"]) {
  t.test(`${name}: a call's thought signature goes back`, async (t) => {
    const { double, answers, ask, sent, refusals } = await setUp(t, name);
    const extra_content = { google: { thought_signature: "c2lnbmVk" } };
    double.rule = ({ messages }) => demand(messages[2]?.tool_calls[0].extra_content ?? !messages[2], "Unsigned");
    answers.push({ calls: [weatherCall("call_1", { extra_content })] });
    t.equal(await ask("Weather?"), "ok");
    t.strictSame(sent().messages[2].tool_calls[0].extra_content, extra_content);
    t.strictSame(refusals(), []);
  });
}

t.test("reasoning goes back in the field that it came in", async (t) => {
  const { answers, ask, sent } = await setUp(t, "compatible");
  answers.push({ reasoning: "Hmm", reasoningField: "reasoning", text: "One" }, { reasoning: "Aha", text: "Two" });
  for (const post of ["1", "2", "3"]) await ask(post);
  t.strictSame(
    sent().messages.filter(({ role }) => role === "assistant"),
    [
      { role: "assistant", content: "One", reasoning: "Hmm" },
      { role: "assistant", content: "Two", reasoning_content: "Aha" },
    ],
  );
});

t.test("on Bedrock, an agent that has lost its tools still knows what they returned", async (t) => {
  const { transcript, ask, sent, refusals } = await setUp(t, "bedrock", { tools: [] });
  histories["a tool's result"](transcript);
  await ask("Second");
  t.match(JSON.stringify(sent().messages), /called weather.*sunny.*Second/);
  t.strictSame(refusals(), []);
});

t.test("Bedrock gets documents under any name, and two under the same", async (t) => {
  const { ask, requests, refusals } = await setUp(t, "bedrock");
  await ask(["Café_menu  v1.2.pdf", "請求書.pdf", "請求書.pdf"].map(attach), { readBlob });
  t.strictSame(
    requests.at(-1).blocks.flatMap(({ document }) => document?.name ?? []),
    ["Cafe menu v1 2 pdf (1)", "pdf (2)", "pdf (3)"],
  );
  t.strictSame(refusals(), []);
});
