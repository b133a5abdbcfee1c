import t from "tap";
import { finish, inAnyChunks, sdkModel } from "./streaming.js";

const answer = "It costs 12 euros.";

t.test("reasoning between markers is in neither the answer nor any draft", async (t) => {
  for (const [opening, closing] of [
    ["<think>", "</think>"],
    ["\n<think>\n", "\n</think>\n\n"],
    ["<thinking>", "</thinking> "],
    ["<thought>", "</thought>"],
    ["<reasoning>", "</reasoning>"],
    ["<seed:think>", "</seed:think>"],
    ["[THINK]", "[/THINK]"],
    ["◁think▷", "◁/think▷"],
    ["<|START_THINKING|>", "<|END_THINKING|>"],
    ["<|channel>thought\n", "<channel|>"],
    ["<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"],
    ["<think>an odd ``` and ` and the `</think>` tag: ", "</think>"],
  ]) {
    for (const result of await inAnyChunks(`${opening}margin is 40%${closing}${answer}`)) {
      t.equal(result.text, answer, opening);
      t.strictSame(result.drafts.map((draft) => draft.trim()).filter(Boolean), [answer]);
      t.match(result.reasoning, [/margin is 40%/]);
    }
  }
});

t.test("reasoning in the middle of an answer is taken out", async (t) => {
  for (const { text, drafts } of await inAnyChunks("One moment. <think>margin</think>It costs 12.")) {
    t.strictSame([text, drafts], ["One moment. It costs 12.", ["One moment. It costs 12."]]);
  }
});

t.test("reasoning with no opening tag is withdrawn at the closing one", async (t) => {
  for (const before of [
    "margin is 40%</think>",
    "margin is 40 </think>",
    "The margin is thin. </think> ",
    "margin is\n```\n40\n</think>\n",
    "analysisThe margin is 40%.assistantfinal",
    "<think><think>inner</think>margin</think>",
  ]) {
    for (const { text, drafts } of await inAnyChunks(before + answer))
      t.strictSame([text, drafts.at(-1)], [answer, answer], before);
  }
});

t.test("a model that has left out the opening tag has its later drafts held until the closing one", async (t) => {
  const { say } = sdkModel();
  t.strictSame((await say(["margin ", "</think>", answer])).drafts, ["margin ", answer]);
  t.strictSame((await say(["margin ", "</think>", answer])).drafts, [answer]);
  t.match(await say(["margin is"], finish("length")), { text: /^$/, reasoning: ["margin is"] }, "cut off before it");
  t.equal((await say(["No need ", "to think."])).text, "No need to think.", "an answer without any still comes");
  t.strictSame((await say(["margin ", "</think>", answer])).drafts, [answer]);
});

t.test("reasoning that is never closed is no answer", async (t) => {
  for (const { text, drafts } of await inAnyChunks("<think>margin is")) t.strictSame([text, drafts], ["", [""]]);
});

t.test("an answer that only mentions a marker stays whole, and is never withdrawn", async (t) => {
  for (const whole of [
    "Like this:\n```xml\n<think>\nplan\n</think>\n```\nThat is all.",
    "Strip `<think>` and `</think>` first.",
    "Models put <think>their plan</think> first.",
    "It ends with the </think> tag.",
    'Split at "</think>", then trim.',
    "    <think>indented code</think>",
    "Two tags matter.\n<think> starts a plan",
    "1 < 2, a[0] and [a link](https://example.com) <b",
  ]) {
    for (const { text, drafts } of await inAnyChunks(whole)) t.strictSame([text, drafts], [whole, [whole]]);
  }
});

t.test("a flood of markers takes time in proportion to its length", async (t) => {
  for (const unit of ["<think>a</think>b\n", "</think>", "`<think>", "x <think> ", "\n<think>", "<tool_call>{"]) {
    const before = process.cpuUsage();
    await sdkModel().say(Array(3000).fill(unit.repeat(4)));
    t.ok(process.cpuUsage(before).user < 5e6, unit);
  }
});
