import t from "tap";
import { createHold, createScenario, lastOf } from "../support/scenario.js";
import { messageText, strictModel } from "../support/strict-model.js";
import { createWorld } from "../support/world.js";

t.jobs = 3;

const replyTo = ({ id }) => ({ relations: [{ relationType: "reply", targetMessageId: id }] });
const lastPrompt = (model) => model.requests.at(-1).messages.map(messageText);

t.test('respond: "mention" answers @name and replies to the agent, and a stint can override it', async (t) => {
  const { world, forum, model } = await createScenario(t, () => "yes", { agent: { respond: "mention" } });
  for (const line of ["agent", "mail@agent", "@agents", "@agent-2", "@agent.smith"]) await forum.say(line);
  await world.settled();
  t.equal(model.requests.length, 0);

  for (const line of ["@agent", "hi @Agent.", "(@AGENT, please)", "你好@agent请问"])
    t.equal(await forum.ask(line), "yes", line);
  t.equal(await forum.ask("and this?", replyTo((await forum.messages()).at(-1))), "yes");
  t.equal(await (await world.forum({ stintMetadata: { respond: "always" } })).ask("anything"), "yes");
  await t.rejects(world.forum({ stintMetadata: { respond: "never" } }), {
    code: "YK400",
    message: /metadata\.respond/,
  });
});

t.test("an agent's name is matched as text, whatever it holds", async (t) => {
  const world = await createWorld(t);
  const name = "c++ (a|b)\\";
  await world.worker({ agents: { [name]: { model: strictModel(() => "yes"), respond: "mention" } } });
  const forum = await world.forum({ agents: [name] });
  await forum.say("@c a");
  await world.settled();
  t.same(await forum.turns(), []);
  t.equal(await forum.ask(`@${name} hi`), "yes");
});

t.test("two agents that always mention each other stop after eight turns, until a person speaks", async (t) => {
  const world = await createWorld(t);
  const calls = (other) => ({ model: strictModel(() => `@${other} your go`), respond: "mention" });
  await world.worker({ agents: { ping: calls("pong"), pong: calls("ping") } });
  const forum = await world.forum({ agents: ["ping", "pong"] });
  for (const turns of [8, 16]) {
    await forum.say("@ping start");
    await world.settled();
    t.equal((await forum.turns()).length, turns);
  }
  t.equal((await forum.monologue()).at(-1).gate, "chain_limit");
});

t.test("another agent's message is context", async (t) => {
  const world = await createWorld(t);
  const [one, two] = [strictModel(() => "from one"), strictModel(() => "from two")];
  await world.worker({ agents: { one: { model: one }, two: { model: two } } });
  const forum = await world.forum({ agents: ["one", "two"] });
  for (const line of ["hello", "again"]) {
    await forum.say(line);
    await world.settled();
  }
  t.equal((await forum.turns()).length, 4);
  t.match(
    one.requests[1].messages.find((message) => messageText(message) === "from two"),
    { role: "user", author: /^two/ },
  );
});

t.test("the model knows who said what, even when names are alike", async (t) => {
  const { world, forum, model } = await createScenario(t, () => []);
  const twin = await forum.conversations.createActor({ metadata: { name: "Ada" } });
  const stint = await forum.conversations.addParticipant(forum.id, twin.id);
  await forum.say("I want tea");
  await (await forum.join("Grace")).say("I want juice");
  await forum.say("I want wine", { authorParticipantId: stint.id });
  await world.settled();

  const [tea, juice, wine] = model.requests.at(-1).messages;
  t.same(
    [tea.author, messageText(tea), juice.author, messageText(juice)],
    ["Ada", "I want tea", "Grace", "I want juice"],
  );
  t.not(wine.author, "Ada");
});

t.test("only the answer to a threaded message carries a reply relation", async (t) => {
  const { world, db, forum } = await createScenario(t);
  const root = await forum.say("root");
  await world.settled();
  const threaded = await forum.say("in a thread", replyTo(root));
  await world.settled();
  await forum.ask("outside");
  const answers = await db.query(
    `select m.body #>> '{parts,0,text}' as text, r.relation_type, r.target_message_id
     from yoke.messages m join yoke.message_relations r on r.message_id = m.id where m.author_participant_id = $1`,
    [forum.agent.id],
  );
  t.same(answers, [{ text: "re: in a thread", relation_type: "reply", target_message_id: threaded.id }]);
});

t.test("a branch is answered on that branch, from its own history, and branches nest", async (t) => {
  const { forum, model } = await createScenario(t);
  await forum.ask("shared");
  await forum.ask("main only");
  const branch = await forum.conversations.createBranch(forum.id, (await forum.messages())[1].id);
  await forum.ask("branch one", { branchId: branch.id });
  t.same(lastPrompt(model), ["shared", "re: shared", "branch one"]);
  await forum.ask("branch two", { branchId: branch.id });

  const nested = await forum.conversations.createBranch(forum.id, (await forum.messages(branch.id))[3].id);
  await forum.ask("nested", { branchId: nested.id });
  t.same(lastPrompt(model), ["shared", "re: shared", "branch one", "re: branch one", "nested"]);

  await forum.ask("main again");
  t.same(lastPrompt(model), ["shared", "re: shared", "main only", "re: main only", "main again"]);
  t.same(await forum.texts(), [...lastPrompt(model), "re: main again"]);
  t.same((await forum.texts(branch.id)).slice(2), ["branch one", "re: branch one", "branch two", "re: branch two"]);
});

t.test("a held turn on the main timeline neither delays a branch nor leaks into it", async (t) => {
  const hold = createHold();
  const { world, forum } = await createScenario(t, (request) => (lastOf(request) === "slow" ? hold.wait() : "quick"));
  const branch = await forum.conversations.createBranch(forum.id, (await forum.say("slow")).id);
  await hold.reached;
  t.equal(await forum.ask("aside", { branchId: branch.id }), "quick");
  hold.release("at last");
  await world.settled();
  t.same(
    [await forum.texts(), await forum.texts(branch.id)],
    [
      ["slow", "at last"],
      ["slow", "aside", "quick"],
    ],
  );
});
