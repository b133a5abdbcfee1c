// Yoke's main job on a real model. The model is tiny and talks nonsense, so each test holds what Yoke stored against
// what the model's server was really sent and really answered. Its name keeps this file out of `npm test`.
import t from "tap";
import { openEvents } from "../support/events.js";
import { forcedCall, startLlama } from "./llama.js";
import { isProbe, startScene } from "./scene.js";

// llama.cpp rounds its window up to a multiple of 256.
const window = 768;
const llama = await startLlama(t, window);
const { db, relay, openForum } = await startScene(t, llama);

const stories = [
  "The parcel left Leeds on Monday in a blue van, and the driver stopped twice on the way. ",
  "The shop in York sells lamps, chairs and tables, and it closes early when it rains hard. ",
  "The ferry to Dublin was late because of fog, so we had tea and waited in the harbour. ",
  "The garden has apple trees, a small pond and a shed where the old bicycles are kept. ",
];
const isSummary = ({ sent }) => /^Summarise/.test(sent.messages[0].content);
const said = (role, { sent }) => sent.messages.filter((message) => message.role === role).map(({ content }) => content);
const total = (exchanges, field) => exchanges.reduce((sum, { usage }) => sum + (usage?.[field] ?? 0), 0);
const usageOf = (exchanges) => [total(exchanges, "prompt_tokens"), total(exchanges, "completion_tokens")];
const recordedUsage = (turn) => [Number(turn.input_tokens), Number(turn.output_tokens)];

const posted = ({ text, finishReason }) => (finishReason === "length" ? `${text}\n\n[This answer was cut off.]` : text);

function isAnswered(t, { turn, exchanges, replies }) {
  t.strictSame([turn.status, turn.error], ["done", null], "the turn is done");
  t.strictSame(replies, [posted(exchanges.at(-1))], "the forum has the model's last answer, once");
}

t.test("a post in plain SQL is answered, and a viewer sees the reply as it is written", async (t) => {
  const forum = await openForum("streaming", { instructions: "You answer questions about travel." });
  const events = await openEvents(t, forum.viewer, forum.id);
  // However fast the model is, its answer stays open until the viewer has some of it.
  relay.beforeEnd = events.first("draft");
  t.teardown(() => delete relay.beforeEnd);
  const asked = await forum.ask("What is the capital of France?");
  const [exchange] = asked.exchanges;

  isAnswered(t, asked);
  t.equal(asked.exchanges.length, 1);
  t.match(exchange.sent, { stream: true, temperature: 0, max_tokens: 32 });
  t.match(await llama.promptOf(exchange.sent), /about travel.*from="Ada".*What is the capital of France\?/s);
  t.strictSame(recordedUsage(asked.turn), usageOf(asked.requests), "the turn has the server's token counts");

  const { messageId } = await events.first("draft-end");
  const message = await events.first("message", ({ id }) => id === messageId);
  const draft = events.all("draft").reduce((text, more) => text + more.text, "");
  t.ok(draft !== "" && exchange.text.startsWith(draft), "the drafts are the answer's beginning", { draft });
  t.equal(message.body.parts[0].text, posted(exchange), "and the message replaces them");
});

t.test("a second turn sees the first", async (t) => {
  const forum = await openForum("remembering");
  const first = await forum.ask("My dog is called Biscuit. What do dogs eat?");
  const second = await forum.ask("What is my dog called?");
  const [[before], [after]] = [first.exchanges, second.exchanges];

  isAnswered(t, first);
  isAnswered(t, second);
  t.strictSame(after.sent.messages.slice(0, -1), [
    ...before.sent.messages,
    { role: "assistant", content: posted(before) },
  ]);
  t.match(said("user", after), [/Biscuit/, /What is my dog called\?/]);
  t.ok(after.usage.prompt_tokens_details.cached_tokens >= before.usage.prompt_tokens, "the server reuses its cache");
});

t.test("the tag that the model copies from its input is not posted", async (t) => {
  const forum = await openForum("echoing", { maxOutputTokens: 80 });
  relay.addOnce = { logit_bias: [] };
  const { exchanges, replies } = await forum.ask("My dog is called Biscuit. What do dogs eat?");
  const [firstLine] = replies[0].trim().split("\n");

  t.match(exchanges, { length: 1, 0: { text: /^<message from=/ } });
  t.notMatch(replies[0], /<\/?message/);
  t.match(exchanges[0].text, firstLine, "its words are");
});

t.test("a forced tool call runs once, and the model gets its result", async (t) => {
  await db.query(`
    create table lookups (order_id text);
    create function find_order(input jsonb, ctx jsonb) returns jsonb language sql security definer as $$
      insert into public.lookups values (input ->> 'id') returning jsonb_build_object('shippedTo', 'Lisbon')
    $$`);
  const input = { type: "object", properties: { id: { enum: ["A1", "B2"] } }, required: ["id"] };
  await db.query("select from yoke.tool_define('find_order', 'Look an order up', $1, 'find_order')", [input]);
  const forum = await openForum("calling", { tools: ["find_order"], maxOutputTokens: 100 });
  relay.addOnce = forcedCall;
  const asked = await forum.ask("Where is order A1?");
  const [calling, answering] = asked.exchanges;
  const [call] = calling.calls;

  isAnswered(t, asked);
  t.match(calling.sent.tools, [{ function: { name: "find_order", parameters: input } }]);
  t.strictSame([calling.finishReason, calling.calls.length], ["tool_calls", 1]);
  t.strictSame(await db.query("select * from lookups"), [{ order_id: JSON.parse(call.input).id }]);
  t.strictSame(await db.query("select name, input, status, is_error from yoke.tool_calls"), [
    { name: "find_order", input: JSON.parse(call.input), status: "done", is_error: false },
  ]);
  t.match(answering.sent.messages.slice(-2), [{ tool_calls: [{ id: call.id }] }, { tool_call_id: call.id }]);
  t.match(await llama.promptOf(answering.sent), /§\{"name": "find_order".*"shippedTo":"Lisbon"/s);
  t.equal(asked.turn.steps, 2);
  t.strictSame(recordedUsage(asked.turn), usageOf(asked.requests));
});

t.test("the server's template demands alternating roles, and two posts in a row are answered", async (t) => {
  const user = { role: "user", content: "Hello" };
  t.match(await llama.promptOf({ messages: [user] }), "Hello");
  t.equal(await llama.promptOf({ messages: [user, user] }), undefined, "the template refuses two inputs in a row");

  const forum = await openForum("alternating");
  const asked = await forum.ask("I have a cat.", "What do cats eat?");
  isAnswered(t, asked);
  t.match(asked.exchanges, { length: 1, 0: { status: 200 } });
  t.match(said("user", asked.exchanges[0]), [/I have a cat.*What do cats eat/s]);
});

t.test("a conversation that outgrows the server's window is compacted, and goes on", async (t) => {
  // contextTokens keeps its default, far above the window, so only the server can tell Yoke.
  const forum = await openForum("outgrowing");
  for (const story of stories.slice(0, 3)) isAnswered(t, await forum.ask(story.repeat(5)));
  const long = stories[3].repeat(14).trim();
  const asked = await forum.ask(long);
  const [refused] = asked.exchanges;
  const summaries = asked.exchanges.filter(isSummary);
  const step = asked.exchanges.at(-1);

  t.match(refused, { status: 400, error: { type: "exceed_context_size_error", n_ctx: window } });
  isAnswered(t, asked);
  const summarised = summaries.flatMap((summary) => said("user", summary)).join("\n");
  for (const place of ["Leeds", "York", "Dublin"]) t.match(summarised, place, "the old posts were summarised");
  const [summary, ...posts] = said("user", step).flatMap((text) => text.split(/(?=<message from)/));
  const undefused = (text) => text.trim().replaceAll("&lt;", "<");
  t.match(summary, 'from="[summary]"');
  t.match(undefused(summary), undefused(summaries.at(-1).text), "the prompt starts with the model's summary");
  t.match(posts, { length: 1, 0: long }, "and has the new post whole, without the old ones");
  t.strictSame(recordedUsage(asked.turn), usageOf(asked.requests), "the summaries' tokens count");
  const states = await db.query("select state from yoke.monologues where conversation_id = $1 order by generation", [
    forum.id,
  ]);
  t.match([states[0], states.at(-1)], [{ state: "compacted" }, { state: "active" }]);

  const next = await forum.ask("What is in the garden?");
  isAnswered(t, next);
  t.equal(next.exchanges.length, 1, "the next turn needs no new summary");
  t.equal((await forum.texts()).length, 10, "the forum has lost nothing");
});

t.test("an answer that the window has no room for is written again, not delivered in part", async (t) => {
  const forum = await openForum("filling");
  const opening = stories[0].repeat(22);
  const [first] = (await forum.ask(opening)).exchanges;
  const [sent, text] = [first.sent, posted(first)];
  // " la" is one token, so the post can be padded until its prompt leaves the answer two.
  const padded = (count) => `Sing${" la".repeat(count)}. Tell me about the sea.`;
  const post = { role: "user", content: sent.messages.at(-1).content.replace(opening, padded(0)) };
  const taken = await llama.countTokens({ messages: [...sent.messages, { role: "assistant", content: text }, post] });
  const asked = await forum.ask(padded(window - 2 - taken));
  const [cut] = asked.exchanges;

  t.match(cut, { status: 200, finishReason: "length", usage: { total_tokens: window } }, "the server gives no error");
  t.ok(asked.exchanges.some(isSummary), "Yoke makes room");
  isAnswered(t, asked);
});

t.test("the model was probed for hidden reasoning once, after the first answer that was cut off", async (t) => {
  const firstCut = relay.exchanges.findIndex(({ finishReason }) => finishReason === "length");
  t.strictSame(
    relay.exchanges.flatMap((exchange, index) => (isProbe(exchange) ? [index] : [])),
    [firstCut + 1],
  );
});
