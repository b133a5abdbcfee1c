import t from "tap";
import { advanceClock } from "../support/clock.js";
import { createHold, lastOf } from "../support/scenario.js";
import { until } from "../support/until.js";
import { call } from "../support/world.js";
import { createMemoryWorld, obedient, shown } from "./support.js";

const cityIn = ({ memories }) => memories?.[0]?.text ?? "nowhere";

t.test("a sub-agent goes by the top forum, and its answer is hidden from an asker that has no memory", async (t) => {
  const script = (request) =>
    request.context.agent === "helper" && /Where/.test(lastOf(request)) ? cityIn(request) : obedient(request);
  const settings = { script, agent: { memory: false, agents: ["helper"] }, agents: { helper: { memory: true } } };
  const { forum, memories, adaId, model, promptFor, requestsFor } = await createMemoryWorld(t, settings);
  await memories.put(adaId, "city", "OSLO");
  const ask = 'ask_helper {"task": "Where?"}';
  t.match(await promptFor(forum, ask), "OSLO");
  t.same(model.requests.at(-1).memories, undefined);
  await forum.join("Bob");
  t.notMatch((await requestsFor(forum, ask)).map(shown).join(), "OSLO");
});

t.test("what a sub-agent remembers has the person's post as its source", async (t) => {
  const script = (request) =>
    lastOf(request).endsWith("Save it") ? [call("remember", { key: "city", text: "OSLO" })] : obedient(request);
  const settings = { script, agent: { memory: false, agents: ["helper"] }, agents: { helper: { memory: true } } };
  const { world, forum, memories, adaId } = await createMemoryWorld(t, settings);
  const said = await forum.say('ask_helper {"task": "Save it"}');
  await until(async () => (await memories.list(adaId)).length > 0);
  await world.settled();
  t.match(await memories.list(adaId), [{ sourceMessageId: said.id }]);
  await forum.conversations.eraseMessage(said.id);
  t.same(await memories.list(adaId), []);
});

t.test("a sub-agent whose task holds a memory stops when someone joins", async (t) => {
  const hold = createHold();
  async function script(request) {
    if (request.context.agent === "helper") return hold.wait().then(() => lastOf(request));
    return lastOf(request) === "Go" ? [call("ask_helper", { task: cityIn(request) })] : "Done.";
  }
  const settings = { script, agent: { agents: ["helper"] }, agents: { helper: {} } };
  const { forum, model, memories, adaId } = await createMemoryWorld(t, settings);
  await memories.put(adaId, "city", "OSLO");
  await forum.say("Go");
  await hold.reached;
  await forum.join("Bob");
  const before = model.requests.length;
  hold.release();
  await until(async () => (await forum.texts()).includes("Done."));
  t.notMatch(model.requests.slice(before).map(shown).join(), "OSLO");
  t.match(lastOf(model.requests.at(-1)), "The call failed");
});

t.test("a hand-over's note is hidden from the new agent once someone joins", async (t) => {
  const script = (request) => (lastOf(request) === "Go" && request.memories ? transfer(request) : "Done.");
  const transfer = (request) => [call("transfer_to_billing", { note: cityIn(request) })];
  const settings = { script, agent: { handoffs: ["billing"] }, agents: { billing: {} } };
  const { forum, model, memories, adaId, promptFor } = await createMemoryWorld(t, settings);
  await memories.put(adaId, "city", "OSLO");
  await forum.ask("Go");
  t.match(shown(model.requests.at(-1)), "OSLO");
  await forum.join("Bob");
  t.notMatch(await promptFor(forum, "Hi"), "OSLO");
});

t.test("a timer outlasts another memory's deletion, but not a second person", async (t) => {
  const timer = (inSeconds, request) =>
    call("schedule_follow_up", { prompt: `Fly to ${cityIn(request)}`, inSeconds }, `in_${inSeconds}`);
  const script = (request) => (lastOf(request) === "Go" ? [timer(1000, request), timer(5000, request)] : "Done.");
  const setting = await createMemoryWorld(t, { script, agent: { tools: ["schedule_follow_up"] } });
  const { db, forum, model, memories, adaId, requestsFor } = setting;
  async function fire() {
    const before = model.requests.length;
    await advanceClock(db, "1 hour");
    return until(() => model.requests[before]);
  }
  await memories.put(adaId, "city", "OSLO");
  await memories.put(adaId, "drink", "MILK");
  await requestsFor(forum, "Go");
  await memories.delete(adaId, "drink");
  t.match(lastOf(await fire()), "Fly to OSLO");
  await setting.world.settled();
  await forum.join("Bob");
  t.notMatch(shown(await fire()), "OSLO");
});

t.test("the messages that a tool is given hide what its step could not see", async (t) => {
  let given;
  async function execute(_input, _context, origin) {
    given = JSON.stringify(await origin.messages());
  }
  const tools = { peek: { description: "Looks", input: { type: "object" }, execute } };
  const script = (request) =>
    lastOf(request) === "Save" ? [call("remember", { key: "city", text: "OSLO" })] : obedient(request);
  const { forum, requestsFor } = await createMemoryWorld(t, { script, tools, agent: { tools: ["peek"] } });
  await requestsFor(forum, "Save");
  await requestsFor(forum, "peek {}");
  t.match(given, "OSLO");
  await forum.join("Bob");
  await requestsFor(forum, "peek {}");
  t.notMatch(given, "OSLO");
});
