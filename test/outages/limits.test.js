import t from "tap";
import { createFolder, spawnYoke } from "../support/cli.js";
import { refusal, startMoodyProvider } from "../support/moody-provider.js";
import { calling } from "../support/scenario.js";
import { strictModel } from "../support/strict-model.js";
import { until } from "../support/until.js";
import { call, latch } from "../support/world.js";
import { peak } from "./crowd.js";
import { createScene, fickleModel, httpError } from "./scene.js";

t.setTimeout(180_000);
t.jobs = 3;

t.test("two workers slow down together for a provider that allows 5 requests a second", async (t) => {
  const { world, crowd, unanswered } = await createScene(t);
  const { env, requests } = await startMoodyProvider(t, ({ at }) =>
    requests.filter((earlier) => earlier.status === 200 && earlier.at > at - 1000).length < 5
      ? undefined
      : refusal(429, "Rate limit reached", { "retry-after": "1" }),
  );
  const config = { agents: { agent: { model: "openai-compatible:m" } } };
  await Promise.all([world.worker(config, { env }), world.worker(config, { env })]);
  await crowd.ask(60);
  await until(async () => (await unanswered()).every(({ replies }) => replies.length > 0), {
    timeoutMs: 90_000,
    intervalMs: 250,
  });
  t.same(await unanswered(), []);
  const repeats = requests.filter(({ text }, index) => requests.findIndex((other) => other.text === text) < index);
  const refused = repeats.filter(({ status }) => status === 429).length;
  t.ok(refused < 15, `${refused} of ${repeats.length} further tries were refused`);
});

t.test("concurrency is shared by all workers, and tenants take turns", async (t) => {
  const { world, crowd, calm, turns, unanswered, db } = await createScene(t);
  const released = latch();
  const running = { now: 0, most: 0 };
  const busy = async () => {
    running.most = Math.max(running.most, ++running.now);
    await released;
    await db.query("select");
    running.now--;
  };
  // Two functions of one name, as when each agent's definition makes its own model.
  const [first, second] = [fickleModel(busy, "local"), fickleModel(busy, "local")];
  const config = {
    agents: { agent: { model: first }, b: { model: second } },
    modelLimits: { local: { concurrency: 2 } },
  };
  await Promise.all([world.worker(config), world.worker(config)]);
  await crowd.ask(30);
  await crowd.ask(2, { tenantId: "small", text: "small" });
  await crowd.ask(2, { agent: "b" });
  await until(async () => (await turns()).filter(({ status, error }) => status === "queued" && error).length === 32);
  const causes = (await turns()).flatMap(({ status, error }) => (status === "queued" ? error : []));
  t.same([...new Set(causes)], ["Waiting for local: it is at its limit (modelLimits: concurrency)"]);
  released.resolve();
  await world.settled();
  await calm();
  t.same([running.most, await unanswered()], [2, []]);
  t.ok(first.calls.lastIndexOf("small") < 10, `the small tenant was done by call ${first.calls.lastIndexOf("small")}`);
});

t.test("a worker that is killed gives its places back", async (t) => {
  const { world, db, crowd, hurry, unanswered } = await createScene(t);
  const modelLimits = { function: { concurrency: 1 } };
  const hanging = `() => new Promise(() => console.log("calling"))`;
  const config = `{ agents: { agent: { model: ${hanging} } }, modelLimits: ${JSON.stringify(modelLimits)} }`;
  const cwd = createFolder(t, { "yoke.config.js": `module.exports = ${config}` });
  const doomed = spawnYoke(t, ["worker", "--database-url", db.url], { cwd });
  await crowd.ask(1);
  await doomed.waitFor(/calling/);
  const model = fickleModel();
  await world.worker({ agents: { agent: { model } }, modelLimits });
  await crowd.ask(2);
  await until(async () => (await db.query("select from yoke_private.gate_waits")).length === 2);
  t.same(model.calls, []);
  doomed.child.kill("SIGKILL");
  await until(async () => model.calls.length > 0);
  await hurry();
  t.same(await unanswered(), []);
});

t.test("requestsPerMinute holds in every minute, and waiting for it fails no turn", async (t) => {
  const { world, db, crowd, hurry, unanswered } = await createScene(t);
  const times = [];
  const model = fickleModel(async () => times.push((await db.one("select yoke_private.clock() as at")).at));
  const config = {
    agents: { agent: { model, retryForMs: 1000 } },
    modelLimits: { function: { requestsPerMinute: 2 } },
  };
  await Promise.all([world.worker(config), world.worker(config)]);
  await crowd.ask(5);
  await hurry(undefined, "16 seconds");
  t.same([await unanswered(), peak(times, 59_000)], [[], 2]);
});

t.test("tokensPerMinute counts what was really used, and a call over the whole limit still runs", async (t) => {
  const { world, crowd, calm, pass, hurry, turns, unanswered } = await createScene(t);
  const model = fickleModel();
  await world.worker({ agents: { agent: { model } }, modelLimits: { function: { tokensPerMinute: 200 } } });
  for (let asked = 0; asked < 3; asked++) await crowd.ask(1).then(calm);
  t.equal(model.calls.length, 2, "each reports 110 tokens, far more than its estimate");
  t.match((await turns())[2], { error: /modelLimits: tokensPerMinute/ });
  await crowd.ask(1, { text: "long ".repeat(400).trim() });
  await calm();
  await pass("62 seconds");
  t.equal(model.calls.length, 3);
  await hurry(undefined, "62 seconds");
  t.same(await unanswered(), []);
});

t.test("a summary of several calls keeps its progress on a limited model", async (t) => {
  const { world, db, hurry } = await createScene(t);
  const summarise = () => (summaries().length === 2 ? Promise.reject(httpError(429)) : "A summary.");
  const model = strictModel(() => "Noted.", { summarise });
  const summaries = () => model.requests.filter(({ purpose }) => purpose === "summary");
  const forum = await world.forum();
  const first = await world.worker({ agents: { agent: { model } } });
  for (let posts = 0; posts < 3; posts++) await forum.ask(`Post ${posts}: ${"word ".repeat(600)}`);
  await first.stop();

  const modelLimits = { function: { concurrency: 1 } };
  await world.worker({ agents: { agent: { model, contextTokens: 700 } }, modelLimits });
  await forum.say("And now?");
  await hurry();
  const [one, two, three] = summaries().map(({ messages }) => JSON.stringify(messages));
  t.same([one === three, two === three], [false, true], "only the refused part is asked for again");
  t.ok(await db.one("select from yoke.stream where type = 'agent.monologue.compacted'"));
  t.equal((await forum.texts()).at(-1), "Noted.");
});

t.test("a tool's model call waits in place, for a limit and for a short outage", async (t) => {
  const { world } = await createScene(t);
  const messages = [{ role: "user", body: { parts: [{ type: "text", text: "inner" }] } }];
  const execute = async (_, { llm }) => {
    const answers = await Promise.all([1, 2].map(() => llm.infer({ instructions: "inner", messages })));
    return answers.map(({ parts }) => parts[0].text).join();
  };
  let innerCalls = 0;
  const model = strictModel((request) => {
    if (request.instructions !== "inner") return calling(call("think"))(request);
    return ++innerCalls === 1 ? Promise.reject(httpError(503)) : "thought";
  });
  await world.worker({
    agents: { agent: { model, tools: ["think"] }, hasty: { model, tools: ["think"], retryForMs: 0 } },
    tools: { think: { description: "Thinks", input: { type: "object" }, execute } },
    modelLimits: { function: { concurrency: 1 } },
  });
  t.match(await (await world.forum()).ask("Go"), "thought,thought");
  innerCalls = 0;
  t.match(await (await world.forum({ agents: ["hasty"] })).ask("Go"), /^result: .*HTTP 503/);
});
