import t from "tap";
import { block, finish, inAnyChunks, sdkModel } from "./streaming.js";

const json = '{"name": "stock", "arguments": {"sku": "A1"}}';

t.test("a call that is written as JSON in the text becomes a call", async (t) => {
  for (const written of [
    `<tool_call>${json}</tool_call>`,
    `<think>Look it up.</think>\n<tool_call>\n${json}\n</tool_call>\nThere are 5.`,
    '<tool_call>{"arguments": {"sku": "A1"}, "name": "stock"}',
    `[TOOL_CALLS] [${json}]`,
    '[TOOL_CALLS]stock[ARGS]{"sku": "A1"}',
    '<|python_tag|>{"name": "stock", "parameters": {"sku": "A1"}}',
    '<function=stock>{"sku": "A1"}</function>',
    json,
  ]) {
    for (const { text, calls, drafts, cutOff } of await inAnyChunks(written)) {
      t.strictSame([text, drafts.at(-1), cutOff], ["", "", undefined], written);
      t.match(calls, { length: 1, 0: { name: "stock", input: { sku: "A1" } } });
    }
  }
});

t.test("the words before several calls stay, and each call keeps its digits", async (t) => {
  const large = '<tool_call>{"name": "stock", "arguments": {"id": 9007199254740993}}</tool_call>';
  const { text, calls } = await sdkModel().say([`Let me check: <tool_call>${json}</tool_call>\n${large}`]);
  t.equal(text.trim(), "Let me check:");
  t.match(calls, [{ input: { sku: "A1" } }, { providerData: { input: '{"id": 9007199254740993}' } }]);
  t.not(calls[0].toolCallId, calls[1].toolCallId);
});

t.test("a call in any other notation is a malformed answer, and is in no draft", async (t) => {
  for (const written of [
    "<tool_call>\n<function=stock>\n<parameter=sku>A1</parameter>\n</function>\n</tool_call>",
    "<tool_call>stock\n<arg_key>sku</arg_key><arg_value>A1</arg_value></tool_call>",
    '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="stock">',
    "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>stock",
    "<|tool_calls_section_begin|><|tool_call_begin|>functions.stock:0",
    '<minimax:tool_call><invoke name="stock"></invoke></minimax:tool_call>',
    '<function_calls>\n<invoke name="stock">',
    `<tool_call>${json}</tool_call><tool_call>{"name": "sto`,
  ]) {
    for (const { calls, drafts, cutOff } of await inAnyChunks(written))
      t.strictSame([calls, drafts, cutOff], [[], [""], "error"], written);
  }
});

t.test("a call that comes both as text and properly runs once", async (t) => {
  const proper = { type: "tool-call", toolCallId: "a", toolName: "stock", input: '{"sku":"A1"}' };
  const parts = [...block("0", [`<tool_call>${json}</tool_call>`]), proper, finish("tool-calls")];
  t.match(await sdkModel().play(parts), { text: /^$/, calls: { length: 1, 0: { toolCallId: "a" } } });
});

t.test("an answer that only shows or mentions a call stays whole, and nothing runs", async (t) => {
  for (const whole of [
    `It looks like this:\n\`\`\`\n<tool_call>${json}</tool_call>\n\`\`\``,
    "Qwen wraps calls in <tool_call> tags.",
    '{"name": "Ann", "arguments": {"for": 1}}',
  ]) {
    for (const { text, calls, cutOff } of await inAnyChunks(whole))
      t.strictSame([text, calls, cutOff], [whole, [], undefined]);
  }
});
