// The AI SDK path, against a mock provider in this process, whose own work is in the times.
import assert from "node:assert/strict";
import { LLMock } from "@copilotkit/aimock";
import { protocols, providerEnv } from "../../test/models/mock-provider.js";
import { medianMs } from "../lib/measure.js";
import { prose } from "../lib/stack.js";

const providerOf = (model) => model.split(":")[0];

export async function run({ start, compare, teardown }) {
  const mock = new LLMock({ port: 0, host: "127.0.0.1", chunkSize: 4, logLevel: "silent" });
  const env = providerEnv(await mock.start());
  teardown(() => mock.stop());
  let answer;
  mock.addFixture({ match: { predicate: () => true }, response: () => ({ content: answer }) });
  const agents = Object.fromEntries(protocols.map(({ model }) => [providerOf(model), { model }]));
  const scene = await start({ config: { agents }, env });

  async function timeTurn(name, { tokens = 10, history = 1 }) {
    const forum = await scene.openQuietForum();
    await scene.fill(forum, history);
    await scene.addAgent(forum, name);
    answer = prose(4 * tokens);
    return medianMs(async () => assert.equal(await scene.turn(forum, "Go on."), answer), 5);
  }

  for (const name of Object.keys(agents)) {
    await compare(`turn, ${name}`, "streamed tokens", [10, 2000], (tokens) => timeTurn(name, { tokens }));
  }
  await compare("turn, anthropic", "earlier messages", [10, 500], (history) => timeTurn("anthropic", { history }));
}
