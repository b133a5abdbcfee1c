import t from "tap";
import { call } from "../support/messages.js";
import { echo, messageText, promptText, signed, strictModel } from "../support/strict-model.js";
import { until } from "../support/until.js";
import { createWorld, latch, text } from "../support/world.js";

const nested = (depth) => (depth === 0 ? 1 : [nested(depth - 1)]);
const oddValues = [nested(60), nested(61), Array(4000).fill(1e300), "\0".repeat(1e6), Array(5e5).fill(1), undefined];
const tools = {
  dump: { description: "Returns so many characters", input: {}, execute: ({ size }) => "x".repeat(size) },
  odd: { description: "Returns what is hard to store", input: {}, execute: ({ kind }) => oddValues[kind] },
};

// The tests run one after another, on one worker whose model is that of the running test.
let currentModel;
const world = await createWorld(t);
await world.worker({ agents: { agent: { model: (request) => currentModel(request) } }, tools });

async function forumWith(t, model, config = {}) {
  currentModel = model;
  const forum = await world.forum({ config });
  t.teardown(() => world.settled());
  const parameters = [forum.tenantId, forum.id, forum.agent.actorId];
  const monologues = () =>
    world.db.query("select * from yoke.monologues where conversation_id = $1 order by generation", [forum.id]);
  return {
    ...forum,
    monologues,
    requestCompaction: () => world.db.query("select yoke.agent_compact($1, $2, $3)", parameters),
    swapped: (times = 1) => until(async () => (await monologues()).length > times),
  };
}

const summaryCalls = (model) => model.requests.filter(({ purpose }) => purpose === "summary");
const lastPrompt = (model) => promptText(model.requests.at(-1));
const repeatSecrets = (request) => `They said: ${promptText(request).match(/(pin|code) \d+/g)}`;

t.test(
  "a swap keeps the old monologue, and neither its summary nor its copies reach the forum or start a turn",
  async (t) => {
    const model = strictModel((request) => [
      signed({ type: "reasoning", text: "hm" }),
      signed({ type: "text", text: `re: ${messageText(request.messages.at(-1))}` }),
    ]);
    const forum = await forumWith(t, model);
    for (const post of ["one", "two", "three", "four"]) await forum.ask(post);
    await forum.requestCompaction();
    await forum.swapped();
    await world.settled();
    t.equal((await forum.texts()).length, 8);
    t.equal((await forum.turns()).length, 4);
    t.equal(model.requests.length, 5);

    const [old, current] = await forum.monologues();
    const count = "select count(*)::int from yoke.messages where conversation_id = $1";
    t.same(await world.db.one(count, [old.id]), { count: 8 });
    const events = "select payload from yoke.stream where conversation_id = $1 and type = 'agent.monologue.compacted'";
    t.match(await world.db.query(events, [forum.id]), [{ payload: { monologueId: current.id } }]);

    t.equal(await forum.ask("five"), "re: five");
    const { messages } = model.requests.at(-1);
    t.match(messages.map(messageText), [/A summary\.$/, "four", "re: four", "five"]);
    t.notMatch(JSON.stringify(messages), /reasoning|providerData/);
  },
);

t.test("a post made while the summary is written is carried over and answered once", async (t) => {
  const [started, release] = [latch(), latch()];
  const summarise = () => {
    started.resolve();
    return release;
  };
  const forum = await forumWith(t, strictModel(echo, { summarise }));
  await forum.ask("hello");
  await forum.requestCompaction();
  await started;
  await forum.say("cancel my order");
  await until(async () => (await forum.monologue()).length === 3);
  release.resolve("A summary.");
  await forum.swapped();
  await world.settled();
  t.strictSame(await forum.texts(), ["hello", "re: hello", "cancel my order", "re: cancel my order"]);
});

t.test("agent text that waits for egress during a swap is forwarded once", async (t) => {
  const [started, release] = [latch(), latch()];
  const script = ({ messages }) => {
    if (messages.at(-1).role === "tool") return "done";
    if (messageText(messages.at(-1)) === "hello") return "hi";
    started.resolve();
    return release;
  };
  const forum = await forumWith(t, strictModel(script), { tools: ["dump"] });
  await forum.ask("hello");
  await forum.say("work");
  await started;
  await forum.requestCompaction();

  // An open post holds the forum's lock, so egress cannot write to it.
  const app = await world.db.connect();
  await app.query("begin");
  await world.yoke.tenant(forum.tenantId, { db: app }).conversations.postMessage(forum.id, text("lock"));
  release.resolve([{ type: "text", text: "working" }, call("dump", { size: 1 })]);
  await forum.swapped();
  t.notOk((await forum.texts()).includes("working"));
  await app.query("rollback");
  await world.settled();
  t.strictSame(await forum.texts(), ["hello", "hi", "work", "working", "done"]);
});

t.test("a blank or cut-off summary swaps nothing, and nothing is forgotten", async (t) => {
  const summaries = [" ", { parts: [{ type: "text", text: "They sai" }], cutOff: "length" }];
  // A cut-off summary is asked for again in smaller pieces, so each answer stands until it has failed a turn.
  const model = strictModel(() => "ok", { summarise: (request) => summaries[0] ?? repeatSecrets(request) });
  const forum = await forumWith(t, model, { contextTokens: 1000, maxAttempts: 1 });
  await forum.ask("code 1234");
  while (summaries.length > 0) if ((await forum.ask("filler ".repeat(100))) !== "ok") summaries.shift();
  t.equal((await forum.monologues()).length, 1);
  t.match((await forum.turns()).slice(-2), [{ error: /blank/ }, { error: /cut off/ }]);
  t.equal(await forum.ask("and now?"), "ok");
  t.match(lastPrompt(model), "They said: code 1234");
});

t.test("a summary that fails on demand tells the forum nothing", async (t) => {
  const model = strictModel(echo, { summarise: () => "" });
  const forum = await forumWith(t, model, { maxAttempts: 1 });
  await forum.ask("hello");
  await forum.requestCompaction();
  await until(() => summaryCalls(model).length > 0);
  await world.settled();
  t.equal(await forum.ask("again"), "re: again");
  t.strictSame(await forum.texts(), ["hello", "re: hello", "again", "re: again"]);
});

t.test("a 3 MB result, and then 30 results just under the cap, are clipped and the thread goes on", async (t) => {
  const pages = Array.from({ length: 30 }, (_, n) => call("dump", { size: 6500 }, `page_${n}`));
  const answers = [[call("dump", { size: 3e6 })], pages, "read it all", "still here"];
  const model = strictModel(() => answers.shift(), { window: 8000 });
  const forum = await forumWith(t, model, { tools: ["dump"], contextTokens: 8000 });
  t.equal(await forum.ask("read"), "read it all");
  t.equal(lastPrompt(model).match(/clipped/g).length, 31);
  t.equal(await forum.ask("ok?"), "still here");
  t.strictSame([model.refusals, model.overflows], [[], 0]);
});

t.test("the database takes whatever a model or a tool returns", async (t) => {
  const calls = oddValues.map((_, kind) => call("odd", { kind }));
  const answers = [
    [{ type: "reasoning", text: "語\n".repeat(1e6) }, ...calls, call("odd", { deep: nested(70) })],
    "\u0001語".repeat(1e6),
  ];
  const forum = await forumWith(
    t,
    strictModel(() => answers.shift()),
    { tools: ["odd"] },
  );
  t.ok((await forum.ask("go")).includes("clipped"));
  const results = (await forum.monologue())
    .flatMap(({ body }) => body.parts)
    .filter(({ type }) => type === "tool_result");
  t.equal(results.length, 7);
  t.strictSame(
    results.filter(({ isError }) => isError).map(({ output }) => output),
    ["The tool did not run, because its input is too large or too deeply nested."],
  );
});

t.test("instructions longer than the window fail each turn by name, with no summary call", async (t) => {
  for (const contextTokens of [4000, 100_000]) {
    const model = strictModel(echo, { window: 4000 });
    const forum = await forumWith(t, model, { instructions: "rule ".repeat(4000), contextTokens });
    for (const post of ["one", "two", "three"]) await forum.ask(post);
    t.match(await forum.turns(), Array(3).fill({ status: "failed", error: /instructions and tools .* leave no room/ }));
    // A window that is not stated has to be found by experiment, in each turn.
    const probes = contextTokens === 4000 ? [] : Array(9).fill("probe");
    t.strictSame(
      model.requests.map(({ purpose }) => purpose),
      probes,
    );
    t.equal(model.overflows, contextTokens === 4000 ? 0 : 12);
  }
});

t.test("5,000 Han characters in a 4,000-token window are answered, whatever contextTokens says", async (t) => {
  for (const contextTokens of [4000, 100_000]) {
    const model = strictModel(() => "好", { window: 4000, tokenize: ({ length }) => length });
    const forum = await forumWith(t, model, { contextTokens });
    for (const size of [5000, 1000, 1000, 1000, 1000, 1000]) t.equal(await forum.ask("語".repeat(size)), "好");
    t.ok((await forum.monologues()).length > 1);
  }
});

t.test("a foreign call id in the history is mapped for the next provider", async (t) => {
  const answers = [[call("dump", { size: 3 }, "fn.lookup:3")], [{ type: "text", text: "found" }]];
  const forum = await forumWith(t, async () => ({ parts: answers.shift() }), { tools: ["dump"] });
  await forum.ask("look it up");
  currentModel = strictModel();
  t.equal(await forum.ask("again"), "re: again");
  t.match(lastPrompt(currentModel), 'dump({"size":3})\ntool: xxx');
  t.match(JSON.stringify(await forum.monologue()), "fn.lookup:3");
});

t.test("an erased message leaves every summary and later prompt, and the rest is remembered", async (t) => {
  const model = strictModel(() => "ok", { summarise: repeatSecrets });
  const forum = await forumWith(t, model);
  let swaps = 0;
  for (const post of ["code 1", "pin 4471", "code 2"]) {
    await forum.ask(post);
    await forum.requestCompaction();
    await forum.swapped(++swaps);
  }
  t.match(JSON.stringify(await forum.monologue()), "code 1,pin 4471,code 2");

  await world.db.query("select yoke.conversation_erase_message($1, $2)", [
    forum.tenantId,
    (await forum.messages())[2].id,
  ]);
  const before = model.requests.length;
  await forum.ask("what do you know?");
  t.notMatch(model.requests.slice(before).map(promptText).join(), "4471");
  t.match(lastPrompt(model), "code 1,code 2");
  t.strictSame(await world.db.query("select from yoke.messages where body::text like '%pin 4471%'"), []);
});

t.test("the model knows who said what, before and after a swap", async (t) => {
  const model = strictModel(() => "ok");
  const forum = await forumWith(t, model);
  const bob = await forum.join("Bob");
  await forum.ask("I want tea");
  await bob.say("I want juice");
  await world.settled();
  t.match(lastPrompt(model), /Ada: I want tea.*Bob: I want juice/s);
  await forum.requestCompaction();
  await forum.swapped();
  await forum.ask("well?");
  t.match(promptText(summaryCalls(model)[0]), /<message from="Ada" id="\w{8}" at="[^"]+">\nI want tea/);
  t.match(model.requests.slice(-2).map(promptText).join(), /Bob[^\n]*\s+I want juice/);
});

t.test("a burst larger than the window is folded into the summary and answered, before or during a turn", async (t) => {
  const [started, release] = [latch(), latch()];
  const script = ({ messages }) => {
    if (messageText(messages.at(-1)) !== "work") return "ok";
    started.resolve();
    return release;
  };
  const model = strictModel(script, { window: 1500, summarise: repeatSecrets });
  const forum = await forumWith(t, model, { tools: ["dump"], contextTokens: 1500 });
  const app = await world.db.connect();
  const { conversations } = world.yoke.tenant(forum.tenantId, { db: app });
  async function burst(from) {
    await app.query("begin");
    for (let n = from; n < from + 30; n++) {
      await conversations.postMessage(forum.id, text(`code ${n} ${"filler ".repeat(40)}`), {
        authorParticipantId: forum.user.stint.id,
      });
    }
    await app.query("commit");
  }
  await burst(0);
  await world.settled();
  await forum.say("work");
  await started;
  await burst(30);
  await until(async () => JSON.stringify(await forum.monologue()).includes("code 59"));
  release.resolve([call("dump", { size: 1 })]);
  await world.settled();
  t.strictSame(
    (await forum.turns()).map(({ status }) => status),
    ["done", "done"],
  );
  t.equal(new Set(lastPrompt(model).match(/code \d+/g)).size, 60);
});

t.test("edits, reactions, namesakes and guidance reach the model under their labels", async (t) => {
  const model = strictModel(() => "ok");
  const forum = await forumWith(t, model);
  const { conversations } = forum;
  const first = await forum.say("tea");
  const about = (type) => ({ type, relations: [{ relationType: type, targetMessageId: first.id }] });
  await forum.say("juice", about("edit"));
  await forum.say("👍", about("reaction"));
  await conversations.postMessage(forum.id, text("closing soon"), { type: "system" });
  for (const metadata of [{ name: "Ada" }, {}]) {
    const stint = await conversations.addParticipant(forum.id, (await conversations.createActor({ metadata })).id);
    await conversations.postMessage(forum.id, text("me too", { guardianInject: true }), {
      authorParticipantId: stint.id,
    });
  }
  await world.settled();
  await conversations.postMessage(forum.agent.metadata.monologueId, text("be brief", { guardianInject: true }));
  await forum.ask("well?");
  const inputs = model.requests.at(-1).messages.filter(({ role }) => role === "user");
  t.strictSame(
    inputs.map(({ author }) => author.replace(/#\w{8}$/, "#id")),
    ["Ada", "Ada [edit]", "Ada [reaction]", "[system]", "Ada #id", "user", "[supervisor]", "Ada"],
  );
  t.match(messageText(inputs[1]), /juice.*began: "tea"/s);
});
