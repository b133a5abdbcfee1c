import t from "tap";
import { openEvents } from "../support/events.js";
import { createScenario } from "../support/scenario.js";
import { serve } from "../support/server.js";
import { createScene, inTurn, sorry } from "./scene.js";

const looked = [];
const tools = { stock: { description: "Stock", input: {}, execute: (input) => looked.push(input) } };
const { world, forumWith } = await createScene(t, { tools });
const stock = { name: "stock", arguments: "{}" };
const cutOff = "Your refund of\n\n[This answer was cut off.]";

for (const [name, reply, cause] of [
  ["an empty answer", {}, /empty/],
  ["an answer that is only reasoning", { reasoning: "Hm." }, /empty/],
  ["an answer that is only reasoning in tags", "<think>Hm.</think>", /empty/],
  ["a malformed-call reason", { text: "Let me look.", finish: "MALFORMED_FUNCTION_CALL" }, /malformed/],
  ["a call in text that cannot be read", '<tool_call>{"name": "stock", "argu</tool_call>', /malformed/],
]) {
  t.test(`${name} is tried again, and then gets the failure notice`, async (t) => {
    t.equal(await (await forumWith(inTurn(reply, reply, "At last"), { tools: ["stock"] })).ask("Hi"), "At last");
    const forum = await forumWith(inTurn(reply), { tools: ["stock"] });
    t.match(await forum.ask("Hi"), sorry);
    t.match(await forum.turnWith("failed"), { error: cause, output_tokens: "9" });
    t.equal(forum.requests.length, 3);
    t.match(forum.lastPrompt(), /Your last answer/, "the last try says what was wrong");
  });
}

t.test("an empty answer ends a turn that has already forwarded text, and no other", async (t) => {
  const replies = () => inTurn({ text: "Done, I am noting it.", call: stock }, {});
  const forum = await forumWith(replies(), { tools: ["stock"] });
  await forum.ask("Hi");
  await forum.turnWith("done");
  t.equal(forum.requests.length, 2);
  t.match(await forum.ask("And now?"), sorry, "the next turn has forwarded nothing");
  t.match(await (await forumWith(replies(), { tools: ["stock"], forward: "final" })).ask("Hi"), sorry);
});

t.test("an agent may stay silent while others talk to each other, but not when it is spoken to", async (t) => {
  const forum = await forumWith(inTurn("Hello", {}), { instructions: "Say nothing unless you are needed." });
  await forum.ask("Hi");
  await (await forum.join("Bo")).say("Ada, lunch?");
  await world.settled();
  t.same(await forum.texts(), ["Hi", "Hello", "Ada, lunch?"]);
  t.equal(forum.requests.length, 3, "it is asked once more");
  t.match(await forum.ask(`@${forum.name} where?`), sorry);
});

for (const finish of ["length", "content_filter", "refusal", "abort"]) {
  t.test(`an answer that ends with the reason ${finish} is marked as cut off`, async (t) => {
    const forum = await forumWith(inTurn({ text: "Your refund of", finish }), { maxOutputTokens: 3 });
    t.equal(await forum.ask("Hi"), cutOff);
  });
}

t.test("an answer that broke off for an unknown reason is first asked for again", async (t) => {
  const forum = await forumWith(inTurn({ text: "Your refund of", finish: "insufficient_system_resource" }, "Whole"));
  t.equal(await forum.ask("Hi"), "Whole");
});

t.test("a model function's cut-off answer is marked too, in the agent's own words", async (t) => {
  const script = () => ({ parts: [{ type: "text", text: "Ihre Erstattung von" }], cutOff: "length" });
  const { forum } = await createScenario(t, script, { agent: { cutOffNotice: "(abgebrochen)" } });
  t.equal(await forum.ask("Hallo"), "Ihre Erstattung von\n\n(abgebrochen)");
});

t.test("a call that is written as text runs, and only the answer is posted", async (t) => {
  const written = '<tool_call>{"name": "stock", "arguments": {"sku": "A1"}}</tool_call>';
  const forum = await forumWith(inTurn(written, "Three left."), { tools: ["stock"] });
  t.equal(await forum.ask("Any A1?"), "Three left.");
  t.same(looked.at(-1), { sku: "A1" });
});

t.test("a viewer's draft of reasoning is withdrawn at the closing tag, and is never shown again", async (t) => {
  const replies = [];
  // The worker's own question is the only request that has no reply waiting.
  const forum = await forumWith(() => replies.shift() ?? "They want OK.</think>OK");
  const server = await serve(t, world);
  const events = await openEvents(t, await server.asActor(forum.user.actor.id), forum.id);
  const drafted = (words) => () => events.first("draft", ({ text }) => text.includes(words));
  const withdrawn = () => events.first("draft-end", ({ messageId }) => messageId === null);
  replies.push({ text: ["margin is 40%", drafted("margin"), "</think>", "It costs 12.", withdrawn, drafted("12")] });
  t.equal(await forum.ask("Price?"), "It costs 12.");
  replies.push({ text: ["cost is 7", "</think>", "It costs 15.", drafted("15")] });
  t.equal(await forum.ask("And the other?"), "It costs 15.");
  t.notMatch(JSON.stringify(events.all("draft")), "cost is 7");
  t.match((await forum.monologue()).at(-1).body.parts, [{ type: "reasoning", text: "cost is 7" }, { type: "text" }]);
});
