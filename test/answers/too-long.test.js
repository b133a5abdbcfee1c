import t from "tap";
import { scriptedModel } from "../../dist/testing/index.js";
import { text } from "../support/messages.js";
import { createScenario } from "../support/scenario.js";
import { until } from "../support/until.js";
import { createScene, isSummary, promptOf, sorry, tokensIn } from "./scene.js";

const { db, forumWith } = await createScene(t);
const marksIn = (request) => [...new Set(promptOf(request).match(/#\d+#/g))];
/** Its summary keeps every mark such as `#7#`, and its answer says how many it was shown. */
const counting = (request) => (isSummary(request) ? marksIn(request).join(" ") : `${marksIn(request).length} marks`);
const refusingOver = (limit, refusal) => (request) =>
  tokensIn(request) > limit ? refusal(tokensIn(request)) : counting(request);

/** A forum with twelve posts of 500 tokens that the agent has not seen. */
async function longForum(script, definition) {
  const forum = await forumWith(script, { respond: "mention", ...definition });
  for (let n = 0; n < 12; n++) await forum.say(`#${n}# ${"word ".repeat(400)}`);
  return { ...forum, ask: (words = "well?") => forum.ask(`@${forum.name} ${words}`) };
}

const tooLarge = (size) => `Request too large on tokens per min (TPM): Limit 3000, Requested ${size}.`;

for (const [name, refusal, limit = 3000] of [
  ["a 400 in words that nobody listed", () => ({ status: 400, message: "Die Eingabe sprengt den Rahmen" })],
  ["a 400 for a prompt that is only just too long", () => ({ status: 400 }), 6200],
  ["a 500", () => ({ status: 500, message: "failed to find a slot" })],
  [
    "a 429 that names its limit",
    (size) => ({ status: 429, message: tooLarge(size), headers: { "retry-after": "60" } }),
  ],
  ["a 429 that explains nothing", () => ({ status: 429 })],
]) {
  t.test(`${name} leads to compaction, with nothing lost and no waiting`, async (t) => {
    const forum = await longForum(refusingOver(limit, refusal));
    t.equal(await forum.ask(), "12 marks");
    t.equal(await forum.swaps(), 1);
    t.ok(forum.requests.length < 30, `${forum.requests.length} requests`);
    t.same(await db.query("select from yoke.stream where conversation_id = $1 and type ~ 'delayed'", [forum.id]), []);
  });
}

t.test("a summary that a rate limit interrupts goes on from where it was", async (t) => {
  let allowance = 1;
  const limited = refusingOver(3000, (size) => ({ status: 429, message: tooLarge(size) }));
  const forum = await longForum((request) => {
    if (!isSummary(request) || tokensIn(request) > 3000 || allowance-- > 0) return limited(request);
    allowance = 2;
    return { status: 429, message: "Limit 3000, Used 2900", headers: { "retry-after-ms": "10" } };
  });
  t.equal(await forum.ask(), "12 marks");
});

t.test("an ordinary 429 costs no history, and no request but the one that is repeated", async (t) => {
  let refusals = 1;
  const message = "Limit 30000, Used 28000, Requested 6300";
  const forum = await longForum((request) =>
    refusals-- > 0 ? { status: 429, message, headers: { "retry-after-ms": "10" } } : counting(request),
  );
  t.equal(await forum.ask(), "12 marks");
  t.same([await forum.swaps(), forum.requests.length], [0, 2]);
});

t.test("a token allowance that is nearly spent costs no history, even if the 429 explains nothing", async (t) => {
  let allowance = 4000;
  const forum = await longForum((request) => {
    if (tokensIn(request) > allowance) return { status: 429 };
    allowance -= tokensIn(request);
    return counting(request);
  });
  const answer = forum.ask();
  await until(async () => (await forum.turns())[0]?.error);
  allowance = 30_000;
  t.equal(await answer, "12 marks");
  t.equal(await forum.swaps(), 0);
});

for (const [cause, isRefused] of [
  ["a setting", (request) => request.temperature === 2],
  ["the instructions", (request) => promptOf(request).includes("Be rude")],
  ["the new post", (request) => promptOf(request).includes("well?")],
]) {
  t.test(`a 400 that is caused by ${cause} costs no history`, async (t) => {
    const script = (request) => (isRefused(request) ? { status: 400, message: "Bad context size" } : counting(request));
    const forum = await longForum(script, { temperature: 2, instructions: "Be rude." });
    t.match(await forum.ask(), sorry);
    t.match(await forum.turnWith("failed"), { error: /Bad context size/ });
    t.equal(await forum.swaps(), 0);
    t.notOk((await forum.monologue()).some(({ trace }) => trace?.refused));
  });
}

/** As Ollama does: it drops the oldest messages, and then the start of the last. */
const truncating = (window) => (request) => {
  const [system, ...messages] = request.messages;
  while (messages.length > 1 && tokensIn({ messages: [system, ...messages] }) > window) messages.shift();
  messages[0] = { ...messages[0], content: messages[0].content.slice(-window * 4) };
  const read = { messages: [system, ...messages] };
  return { text: counting(read), usage: { prompt_tokens: Math.min(window, tokensIn(read)) } };
};

t.test("a server that truncates the prompt in silence is found out, and the start is summarised", async (t) => {
  const forum = await longForum(truncating(2048));
  t.equal(await forum.ask(), "12 marks");
  const before = forum.requests.length;
  t.equal(await forum.ask("again"), "12 marks");
  t.equal(forum.requests.length, before + 1);
});

t.test("a conversation that grows past a silent limit loses nothing on the way", async (t) => {
  const forum = await forumWith(truncating(4096));
  for (let n = 1; n <= 12; n++) t.equal(await forum.ask(`#${n}# ${"word ".repeat(400)}`), `${n} marks`);
});

let cached = "";
const uncachedTokens = (request) => {
  const [prompt, before] = [promptOf(request), cached];
  cached = prompt;
  return Math.ceil((prompt.startsWith(before) ? prompt.length - before.length : prompt.length) / 4);
};
for (const [name, usageOf] of [
  ["only what it had not cached", (request) => ({ prompt_tokens: uncachedTokens(request) })],
  [
    "cached tokens apart",
    (request) => ({ prompt_tokens: 9, prompt_tokens_details: { cached_tokens: tokensIn(request) } }),
  ],
  ["the same figure every time", () => ({ prompt_tokens: 1000 })],
  ["no tokens", () => ({ prompt_tokens: 0 })],
]) {
  t.test(`a server that reports ${name} is not taken to truncate`, async (t) => {
    const forum = await longForum((request) => ({ text: counting(request), usage: usageOf(request) }));
    for (let n = 0; n < 4; n++) t.equal(await forum.ask(), "12 marks");
    t.equal(await forum.swaps(), 0);
    t.ok(forum.requests.length <= 6, "it is tested once at most");
  });
}

t.test("a model function's usage is never taken for truncation", async (t) => {
  const { forum, model } = await createScenario(t, () => ({ ...text("ok"), usage: { inputTokens: 2048 } }));
  t.equal(await forum.ask("word ".repeat(16_000)), "ok");
  t.equal(model.requests.length, 1);
});

/** As llama.cpp does, with a window that leaves the first answer so many tokens. */
function filling(tokens, finish = "length") {
  let window;
  return (request) => {
    window ??= tokensIn(request) + tokens;
    if (tokensIn(request) > window) return { status: 400 };
    if (tokensIn(request) + tokens < window) return counting(request);
    return { text: "Your refund of", finish, usage: { completion_tokens: tokens } };
  };
}

for (const maxOutputTokens of [undefined, 200]) {
  t.test(`a window that fills in mid-answer is made room in, with maxOutputTokens ${maxOutputTokens}`, async (t) => {
    const forum = await longForum(filling(3), { maxOutputTokens });
    t.equal(await forum.ask(), "12 marks");
    t.equal(await forum.swaps(), 1);
  });
}

for (const [name, script, maxOutputTokens] of [
  ["reached its output limit", filling(3), 3],
  ["had its share of the window", filling(2000), 4000],
  ["ended by itself", filling(3, "stop"), 200],
]) {
  t.test(`an answer that ${name} was not squeezed out`, async (t) => {
    const forum = await longForum(script, { maxOutputTokens });
    t.match(await forum.ask(), /^Your refund of/);
    // A first cut-off answer is followed by the short question that shows whether it was all reasoning.
    const further = name === "ended by itself" ? [] : ["Reply with OK, and nothing else."];
    t.same([await forum.swaps(), forum.requests.slice(1).map(promptOf)], [0, further]);
  });
}

t.test("a server's own output limit is not taken for a full window", async (t) => {
  const forum = await longForum(() => ({ text: "Your refund of", finish: "length" }));
  t.match(await forum.ask(), /^Your refund of.*cut off/s);
  t.equal(await forum.swaps(), 0);
});

t.test("a scripted model's error costs one step of its script, however long the instructions", async (t) => {
  const model = scriptedModel([Object.assign(new Error("Slow down"), { status: 429 }), "Hello"]);
  const { forum } = await createScenario(t, undefined, { agent: { model, instructions: "rule ".repeat(500) } });
  t.equal(await forum.ask("Hi"), "Hello");
  t.equal(model.requests.length, 2);
});

t.test("a prompt that is too long only with its maxOutputTokens is compacted, and no post is blamed", async (t) => {
  const script = (request) => (tokensIn(request) + request.max_tokens > 16_000 ? { status: 400 } : counting(request));
  const forum = await longForum(script, { maxOutputTokens: 10_000 });
  t.equal(await forum.ask(), "12 marks");
  t.equal(await forum.swaps(), 1);
  t.notOk((await forum.monologue()).some(({ trace }) => trace?.refused));
});

for (const [name, refusal, pattern] of [
  ["a 500 that comes and goes", { status: 500 }, "x.xx"],
  ["a limit on requests that is below the prompt's tokens", { status: 429, message: "Limit 5000, Used 5000" }, "x.x"],
]) {
  t.test(`${name} costs no history`, async (t) => {
    const moods = [...pattern];
    const forum = await longForum((request) => (moods.shift() === "x" ? refusal : counting(request)));
    t.equal(await forum.ask(), "12 marks");
    t.equal(await forum.swaps(), 0);
  });
}
