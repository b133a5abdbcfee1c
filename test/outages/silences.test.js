// A provider that takes requests and sends nothing. It takes a worker ten seconds to say so.
import t from "tap";
import { listen, promptOf, streamChat } from "../answers/scene.js";
import { until } from "../support/until.js";
import { latch } from "../support/world.js";
import { createScene, fickleModel } from "./scene.js";

t.setTimeout(120_000);
t.jobs = 3;

const model = "openai-compatible:m";

/** A worker with four slots, on a server that answers each request once `wait(response)` is over. */
async function setUp(t, agent, wait) {
  const scene = await createScene(t);
  const questions = [];
  const url = await listen(t, async (request, response) => {
    const [question] = /question \d+/.exec(promptOf(request));
    questions.push(question);
    await wait(response);
    await streamChat({ text: `re: ${question}` }, request, response);
  });
  const agents = { agent: { model, ...agent }, other: { model: fickleModel() } };
  await scene.world.worker({ agents }, { env: { YOKE_OPENAI_COMPATIBLE_URL: url }, concurrency: 4 });
  const untilOpen = (count) => until(async () => (await scene.unanswered()).length === count);
  return { ...scene, questions, untilOpen };
}

t.test("it holds up no other model's turns and, if it was only slow, loses nothing", async (t) => {
  const back = latch();
  const { crowd, questions, untilOpen, turns, outages, hurry, unanswered } = await setUp(
    t,
    { retryForMs: 0 },
    () => back,
  );
  await crowd.ask(12);
  await until(() => questions.length === 4);
  await crowd.ask(3, { agent: "other" });
  await untilOpen(12);
  t.match(await outages(), [{ model, state: "down", cause: "it takes requests, and sends nothing" }]);
  t.match(
    (await turns()).findLast(({ status }) => status === "queued"),
    { error: `Waiting for ${model}: it takes requests, and sends nothing` },
  );
  back.resolve();
  await hurry();
  t.same([await unanswered(), questions.length], [[], 12], "each is asked and answered once");
});

t.test("when it is back, the calls that still hang hold up none of the others", async (t) => {
  let hanging = 4;
  const { crowd, untilOpen, outages } = await setUp(t, {}, () => hanging-- > 0 && latch());
  await crowd.ask(8);
  await untilOpen(4);
  t.same(
    (await outages()).filter(({ state }) => state === "down"),
    [],
  );
});

t.test("further turns use the fall-back, also if it sends its headers first", async (t) => {
  const fallBack = fickleModel();
  const { crowd, outages } = await setUp(t, { model: [model, fallBack] }, (response) => {
    response.writeHead(200, { "content-type": "text/event-stream" }).write(": processing\n\n");
    return latch();
  });
  await crowd.ask(10);
  await until(() => fallBack.calls.length > 0);
  t.match(await outages(), [{ model, state: "down" }]);
});
