import t from "tap";
import { allowanceSays } from "../../dist/capabilities/window/rate-limit.js";
import { refusedForSize } from "../../dist/capabilities/window/refused.js";
import { toModelError } from "../../dist/core/model-failure.js";
import { setUp } from "../models/doubles/scene.js";
import { text } from "../support/messages.js";

t.test("the figures of a 429 say whether waiting can help", async (t) => {
  for (const [message, size, expected] of [
    ["Request too large for gpt-4o-2024-08-06 in org-12345: Limit 30000, Requested 30100.", 27_000, "exceeds"],
    ["Höchstens 30,000 Tokens pro Minute", 45_000, "exceeds"],
    ["Limit 30000, Used 25000, Requested 20000. Please try again in 1500ms.", 20_000, "near"],
    ["Rate limit of 50000 per 60s exceeded", 5000, "fits"],
    ["HTTP 429: slow down, retry in 1200.5 s (request 4711-ab)", 5000, undefined],
  ])
    t.equal(allowanceSays(message, size), expected, message);
});

/** Makes one turn's call again and again, to a provider that gives a 429 with Retry-After while `isLimited(call)`. */
function retrying(t, isLimited) {
  let now = 1e12;
  t.capture(Date, "now", () => now);
  const middleware = refusedForSize();
  const request = { instructions: "", messages: [{ role: "user", body: text("word ".repeat(4000)) }] };
  const provider = async (call) => {
    if (isLimited(call)) throw toModelError({ status: 429, message: "Wait", headers: { "retry-after": "30" } });
    return text("OK");
  };
  return (afterMs) => {
    now += afterMs;
    const call = { scope: { turn: { turnId: "turn" } }, model: { identity: "model" }, purpose: "step", request };
    return middleware(call, provider).catch(({ kind }) => kind);
  };
}

t.test("a 429 that lasts two minutes, while short requests pass, is an overflow", async (t) => {
  const tryAfter = retrying(t, ({ purpose }) => purpose === "step");
  t.same([await tryAfter(0), await tryAfter(60_000), await tryAfter(60_000)], ["transient", "transient", "overflow"]);
});

t.test("a 429 that also meets short requests stays an outage, however long it lasts", async (t) => {
  let calls = 0;
  // It lets one request in four through, and never the long one.
  const tryAfter = retrying(t, ({ purpose }) => ++calls % 4 > 0 || purpose === "step");
  for (let minutes = 0; minutes < 15; minutes++) t.equal(await tryAfter(60_000), "transient");
});

t.test("a lost connection or an overloaded server is an outage, with no experiment", async (t) => {
  const chunk = 'data: {"choices":[{"delta":{"content":"Your"}}]}\n\n';
  for (const [name, fail] of Object.entries({
    "before the answer": (response) => response.destroy(),
    "in the answer": (response) => response.write(chunk, () => response.destroy()),
    overloaded: (response) => response.end(`${chunk}data: {"error":{"type":"overloaded_error"}}\n\n`),
  })) {
    const { answers, ask, requests } = await setUp(t, "compatible");
    answers.push(fail);
    await t.rejects(ask("word ".repeat(1000)), { outage: { kind: "down" } }, name);
    t.equal(requests.length, 1, name);
  }
});
