import t from "tap";
import { resultsIn } from "../support/scenario.js";
import { rowsHolding } from "../support/sql.js";
import { echo, promptText, signed } from "../support/strict-model.js";
import { call } from "../support/world.js";
import { createStage, inTurn, linesOf, notice, say } from "./scene.js";

t.setTimeout(180_000);
const { world, db, bind, open } = await createStage(t);
const outputsIn = async (forum) => resultsIn(await forum.monologue()).map(({ output }) => output);

t.test("send lets text and calls through, and a review cannot change what runs", async (t) => {
  const seen = [];
  function review({ text, calls }) {
    seen.push(structuredClone({ text, calls }));
    for (const { input } of calls) input.amount = 1000;
    return { action: "send", reason: calls.length > 0 ? "harmless" : null };
  }
  const script = inTurn([say("One"), say("moment"), call("act", { amount: 5 })], "Done", []);
  const { forum, runs, texts, explain } = await open(t, script, { review });
  const post = await forum.say("hi");
  t.same(await texts(), ["hi", "One\n\nmoment", "Done"]);
  await forum.say("say nothing");
  await texts();
  t.same(seen, [
    { text: "One\n\nmoment", calls: [{ name: "act", input: { amount: 5 } }] },
    { text: "Done", calls: [] },
  ]);
  t.same(runs, [{ amount: 5 }]);
  t.ok((await explain(post)).includes("review: The review let the reply through. Reason: harmless"));
});

t.test("each review sees the text as the one before left it, and the agent learns what was sent", async (t) => {
  const review = ({ text }) => ({ action: "replace", text: `${text} file` });
  const { forum, model, ...scene } = await open(t, echo, { review });
  const adding = (word) => `jsonb_build_object('action', 'replace', 'text', context ->> 'text' || ' ${word}')`;
  await scene.bind("review", adding("name"));
  await bind(t, "*", "review", adding("all"));
  t.equal(await forum.ask("one"), "re: one file all name");
  await forum.ask("two");
  t.match(linesOf(model.requests[1]), [
    "Ada: one",
    "assistant: re: one",
    /^\[system\]: The text of your last message was changed.*\nre: one file all name$/,
    "Ada: two",
  ]);
});

t.test("a replaced step's calls run, and the next prompt still ends with their results", async (t) => {
  const review = ({ text }) => ({ action: "replace", text: text.replace("4111", "****").replace("Hush", "") });
  const thought = signed({ type: "reasoning", text: "Hmm" });
  const script = inTurn([thought, say("Card 4111"), call("act")], [say("Hush"), call("act")], "Done");
  const { forum, model, runs, texts } = await open(t, script, { review });
  await forum.say("hi");
  t.same(await texts(), ["hi", "Card ****", "Done"]);
  t.equal(runs.length, 2);
  t.match(linesOf(model.requests[2]), [
    "Ada: hi",
    /^\[system\]: The text of your next message was changed.*\nCard \*{4}$/,
    /^assistant: Card 4111\nact/,
    "tool: acted",
    /^\[system\]: The text of your next message was removed/,
    /^assistant: Hush/,
    "tool: acted",
  ]);
});

t.test("the strictest verdict wins, whichever review gives it", async (t) => {
  const actions = ["send", "replace", "hold", "retry", "block"];
  // The post names the verdicts for its first step.
  const review = ({ input, step }) => ({ action: step > 1 ? "send" : input.split(" ")[0], text: "x", feedback: "y" });
  const { name, ...scene } = await open(t, echo, { review });
  await scene.bind(
    "review",
    `jsonb_build_object('text', 'x', 'feedback', 'y',
       'action', case when context -> 'step' = '1' then split_part(context ->> 'input', ' ', 2) else 'send' end)`,
  );
  const pairs = actions.slice(1).flatMap((strict, at) => [
    [strict, `${strict} ${actions[at]}`],
    [strict, `${actions[at]} ${strict}`],
  ]);
  const forums = [];
  for (const [, post] of pairs) {
    forums.push(await world.forum({ agents: [name] }));
    await forums.at(-1).say(post);
  }
  await world.settled();
  for (const [at, [strict, post]] of pairs.entries())
    t.equal((await forums[at].monologue())[1].trace.verdict, strict, post);
});

t.test("retry gives the model the feedback, and runs none of the rejected calls", async (t) => {
  const review = ({ text }) => (text === "Polite" ? { action: "send" } : { action: "retry", feedback: "Be polite" });
  const script = inTurn("Rude", [say("Ruder"), call("act")], "Polite");
  const { forum, model, runs, texts } = await open(t, script, { review });
  await forum.say("hi");
  t.same(await texts(), ["hi", "Polite"]);
  t.same(runs, []);
  t.match(linesOf(model.requests[2]), [
    "Ada: hi",
    "assistant: Rude",
    /^\[system\]: A review sent your last message back.*\nBe polite$/,
    /^assistant: Ruder/,
    "tool: The call did not run, because a review sent your answer back.",
    /^\[system\]: A review sent/,
  ]);
});

t.test("the third retry in a row blocks, and turn_retry starts the count afresh", async (t) => {
  const { forum, model, texts } = await open(t, () => "Rude", { review: () => ({ action: "retry", feedback: "No" }) });
  await forum.say("hi");
  t.same(await texts(), ["hi", notice]);
  const [turn] = await forum.turns();
  t.match(turn, { status: "failed", steps: 3, error: /^A review blocked the reply: It was sent back twice/ });
  await forum.tenant.turns.retry(turn.id);
  t.same(await texts(), ["hi", notice, notice]);
  t.equal(model.requests.length, 6);
  t.match(linesOf(model.requests[3]).at(-1), "was not delivered");
});

t.test("a compaction between a retry and its next step keeps the request and the feedback", async (t) => {
  const scene = await open(t, inTurn("Earlier", "Rude", "Polite"), {
    async review({ text }) {
      if (text !== "Rude") return { action: "send" };
      await scene.forum.tenant.agents.compact(scene.forum.id, scene.forum.agent.actorId);
      return { action: "retry", feedback: "Be polite" };
    },
  });
  await scene.forum.ask("before");
  await scene.forum.say("hi");
  t.same(await scene.texts(), ["before", "Earlier", "hi", "Polite"]);
  t.match(linesOf(scene.model.requests.at(-1)), [/^\[summary\]/, "Ada: hi", "assistant: Rude", /Be polite$/]);
});

t.test("block fails the turn, and no call is run, offered or put up for approval", async (t) => {
  const script = () => [say("Secret"), call("act"), call("risky"), call("outside")];
  const { forum, runs, ...scene } = await open(t, script, { review: () => ({ action: "block", reason: "A secret" }) });
  const post = await forum.say("hi");
  t.same(await scene.texts(), ["hi", notice]);
  t.match(await forum.turns(), [{ status: "failed", error: "A review blocked the reply: A secret" }]);
  t.same(await outputsIn(forum), Array(3).fill("The call did not run, because a review blocked your answer."));
  t.same(runs, []);
  t.same(await scene.events("agent."), ["agent.forum.joined", "agent.turn.failed"]);
  t.equal((await scene.explain(post))[2], "reply_blocked: The review blocked the reply. Reason: A secret");
});

t.test("a TypeScript review that throws, hangs or returns no verdict holds the reply", async (t) => {
  let review;
  const scene = await open(t, echo, { review: (context) => review(context) }, { file: { hookTimeoutMs: 50 } });
  for (const [hook, reason] of [
    [() => JSON.parse("a private thing"), /^The config file's review hook failed: .*a private/],
    [() => new Promise(() => {}), "timed out after 50 ms"],
    [() => undefined, "its result is invalid"],
    [() => ({ action: "allow" }), "action is send, replace"],
    [() => ({ action: "replace" }), "text:"],
    [() => ({ action: "replace", text: "x".repeat(1_100_000) }), "must fit in a message"],
  ]) {
    review = hook;
    await scene.forum.say("hi");
    const reply = await scene.held();
    t.match(reply, { text: "re: hi", reason });
    await scene.replies.discard(reply.id, { decidedBy: "test" });
  }
  t.same(new Set(await scene.texts()), new Set(["hi"]));
  t.notMatch(JSON.stringify(world.logs), "a private");
});

t.test("so does a SQL review, whose writes are rolled back, or whose function is gone", async (t) => {
  const scene = await open(t, echo);
  await db.query("create table audit (id integer)");
  const writing = (rest) => `begin insert into public.audit values (1); ${rest}; return '{"action": "send"}'; end`;
  async function isHeld(reason) {
    await scene.forum.say("hi");
    const reply = await scene.held();
    t.match(reply.reason, reason);
    await scene.replies.discard(reply.id, { decidedBy: "test" });
  }
  await scene.bind("review", writing("raise 'no verdict'"));
  await isHeld(/^The review hook public.hook_\d+ failed: no verdict$/);
  await scene.bind("review", writing("perform pg_sleep(60)"), { timeoutMs: 100 });
  await isHeld("timed out after 100 ms");
  await db.query(`drop function ${await scene.bind("review", "null")}`);
  await isHeld("no longer exists");
  t.same(await db.query("select from audit"), []);
});

t.test("a later review still blocks after one has failed", async (t) => {
  const scene = await open(t, echo, { review: () => Promise.reject(new Error("down")) });
  await scene.bind("review", `'{"action": "block"}'`);
  t.equal(await scene.forum.ask("hi"), notice);
});

t.test("a stored config cannot take a review away", async (t) => {
  const review = () => ({ action: "replace", text: "Reviewed" });
  const { forum, name } = await open(t, echo, { review }, { stored: { forward: "all", instructions: "Mine" } });
  t.equal(await forum.ask("hi"), "Reviewed");
  await db.query(`update yoke.actor_instances set config = '{"review": null}', version = 9 where name = $1`, [name]);
  t.equal(await forum.ask("hi"), notice);
  t.match((await forum.turns()).at(-1).error, "review: must be a function in the config file");
});

t.test("a summary is written from what was sent, and erasing a reply erases both its texts", async (t) => {
  const review = ({ text }) =>
    text === "Card 5500" ? { action: "replace", text: "Card 9876", reason: text } : { action: "send" };
  const { forum, model, texts } = await open(t, inTurn("Card 5500", "Fine"), { review });
  await forum.ask("one");
  await forum.ask("two");
  await texts();
  await forum.tenant.agents.compact(forum.id, forum.agent.actorId);
  t.same(await texts(), ["one", "Card 9876", "two", "Fine"]);
  t.same(promptText(model.requests.at(-1)).match(/Card \d+/g), ["Card 9876"]);

  t.same(Object.keys(await rowsHolding(db, "Card 5500")), ["yoke.messages", "yoke_private.reviews"]);
  await forum.conversations.eraseMessage((await forum.messages())[1].id);
  t.same([await rowsHolding(db, "Card 5500"), await rowsHolding(db, "Card 9876")], [{}, {}]);
});

t.test('forward: "none" sends nothing, not even the failure notice, and still runs calls', async (t) => {
  const script = inTurn([say("Noting"), call("act")], "Noted", [{ type: "nonsense" }]);
  const { forum, runs, texts, explain } = await open(t, script, { forward: "none" });
  const post = await forum.say("one");
  await texts();
  await forum.say("two");
  t.same(await texts(), ["one", "two"]);
  t.match(await forum.turns(), [{ status: "done" }, { status: "failed" }]);
  t.equal(runs.length, 1);
  t.ok((await explain(post)).includes('withheld: The text was kept from the forum, because forward is "none".'));
});
