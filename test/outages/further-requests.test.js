// The requests that probes and quirks add to a call are limited and recorded like any other.
import t from "tap";
import { listen, promptOf, streamChat, tokensIn } from "../answers/scene.js";
import { png } from "../blobs/png.js";
import { createScene as createFileScene } from "../files/scene.js";
import { advanceClock } from "../support/clock.js";
import { until } from "../support/until.js";

import { createScene } from "./scene.js";

t.setTimeout(120_000);
t.jobs = 3;

const model = "openai-compatible:m";

/** A worker with these limits, and a server that keeps each request with the database's time. */
async function setUp(t, limits, agent, script) {
  const scene = await createScene(t);
  const requests = [];
  const url = await listen(t, async (request, response) => {
    const { at } = await scene.db.one("select yoke_private.clock() as at");
    requests.push({ ...request, at });
    await streamChat(script(request), request, response);
  });
  const config = { agents: { agent: { model, ...agent } }, modelLimits: { [model]: limits } };
  await scene.world.worker(config, { env: { YOKE_OPENAI_COMPATIBLE_URL: url } });
  const isHeld = async () =>
    (
      await scene.db.query(
        "select from yoke_private.gate_waits where summoned_at > yoke_private.clock() - interval '1s'",
      )
    ).length > 0;
  const isDone = async () => (await scene.db.query("select from yoke.backlog")).length === 0;

  /** Moves the clock on by a minute whenever a request is held, until nothing is left to do. */
  async function finish() {
    await until(async () => (await isHeld()) || (await isDone()));
    if (await isDone()) return;
    const before = requests.length;
    await advanceClock(scene.db, "62 seconds");
    await until(() => requests.length > before);
    await finish();
  }
  return { ...scene, requests, isHeld, finish };
}

const refusingTemperature = ({ temperature }) =>
  temperature === undefined ? { text: "Yes" } : { status: 400, message: "Unsupported value: temperature" };

t.test("a quirk's second request waits for requestsPerMinute, and that is no timeout", async (t) => {
  const agent = { temperature: 0.5, modelTimeoutMs: 2000, maxAttempts: 1 };
  const { db, crowd, requests, finish } = await setUp(t, { requestsPerMinute: 1 }, agent, refusingTemperature);
  await crowd.ask(1);
  await until(() => requests.length > 0);
  const isPastTimeout = "select from yoke_private.gate_waits where summoned_at > $1::timestamptz + interval '2.2s'";
  await until(async () => requests.length > 1 || (await db.query(isPastTimeout, [requests[0].at])).length > 0);
  t.equal(requests.length, 1);
  await finish();
  t.same([requests.length, (await crowd.exchanges())[0].replies], [2, ["Yes"]]);
});

t.test("a further request needs no second place under concurrency", async (t) => {
  const limits = { concurrency: 1, requestsPerMinute: 6000 };
  const { world, db, crowd, requests } = await setUp(t, limits, { temperature: 0.5 }, refusingTemperature);
  await crowd.ask(3);
  await until(async () => (await crowd.exchanges()).every(({ replies }) => replies[0] === "Yes"));
  await world.settled();
  t.equal(requests.length, 4);
  t.same(await db.one("select sum(requests)::integer as counted from yoke_private.gate_seconds"), { counted: 4 });
  t.same(await db.query("select from yoke_private.gate_calls"), []);
});

t.test("size probes keep to tokensPerMinute", async (t) => {
  const script = (request) =>
    tokensIn(request) > 700
      ? { status: 400, message: "Too much" }
      : { text: promptOf(request).includes("Reply with OK") ? "OK" : "Yes" };
  const { crowd, requests, finish } = await setUp(t, { tokensPerMinute: 2000 }, {}, script);
  await crowd.ask(1, { text: "word ".repeat(800) });
  await finish();
  t.same((await crowd.exchanges())[0].replies, ["Yes"]);
  t.ok(requests.some((request) => promptOf(request).includes("Reply with OK")));
  const inMinuteFrom = ({ at: start }) =>
    requests.filter(({ at }) => at >= start && at - start < 59_000).reduce((sum, each) => sum + tokensIn(each), 0);
  const most = Math.max(...requests.map(inMinuteFrom));
  t.ok(most <= 2000, `${most} tokens in one minute`);
});

t.test("the probes that look for a refused file are in yoke.usage", async (t) => {
  const { world, env, attach } = await createFileScene(t, { agent: null });
  const [good, bad] = [png(4, 4), png(5, 5)];
  const answered = [];
  const url = await listen(t, (request, response) => {
    if (JSON.stringify(request).includes(bad.toString("base64")))
      return streamChat({ status: 400, message: "Could not process image" }, request, response);
    answered.push(tokensIn(request));
    return streamChat({ text: "Seen." }, request, response);
  });
  await world.worker({ agents: { agent: { model } } }, { env: { ...env, YOKE_OPENAI_COMPATIBLE_URL: url } });
  const forum = await world.forum();
  t.equal(await forum.ask({ parts: [await attach(forum, good), await attach(forum, bad)] }), "Seen.");
  t.same(await world.db.query("select purpose, input_tokens::integer as tokens from yoke.usage order by purpose"), [
    { purpose: "probe", tokens: answered[0] },
    { purpose: "step", tokens: answered[1] },
  ]);
  t.equal(answered.length, 2);
});
