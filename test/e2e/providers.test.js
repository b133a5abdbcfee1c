import t from "tap";
import { z } from "zod";
import { apiKey, protocols, startMockProvider } from "../models/mock-provider.js";
import { createWorld } from "../support/world.js";

const weather = {
  description: "The weather",
  input: z.object({ city: z.string() }),
  execute: ({ city }) => `Sun in ${city}`,
};
const failure = (status, message, type) => ({ status, error: { message, type } });

t.jobs = protocols.length;

for (const { model, path, usage } of protocols) {
  t.test(model, async (t) => {
    const { mock, answers, env } = await startMockProvider(t);
    const world = await createWorld(t);
    await world.worker({ agents: { agent: { model, tools: ["weather"] } }, tools: { weather } }, { env });

    await t.test("a tool-using turn is answered, and its usage is recorded", async (t) => {
      const forum = await world.forum();
      answers.push({ toolCalls: [{ id: "call_1", name: "weather", arguments: '{"city":"Lima"}' }], usage });
      answers.push({ content: "It is **sunny**.", usage });
      t.equal(await forum.ask("Weather in Lima?"), "It is **sunny**.");
      t.match(mock.getLastRequest(), { path });
      t.match(mock.getLastRequest().body.messages.at(-1), {
        role: "tool",
        tool_call_id: "call_1",
        content: "Sun in Lima",
      });
      const turn = await forum.turnWith("done");
      t.same([turn.steps, turn.input_tokens, turn.output_tokens], [2, 140, 18]);
      t.strictSame((await forum.messages())[1].body.parts, [
        { type: "text", text: "It is **sunny**.", format: "markdown" },
      ]);
    });

    await t.test("a 429 waits as told, and a 5xx is tried again", async (t) => {
      const forum = await world.forum();
      mock.clearRequests();
      answers.push(
        { ...failure(429, "Slow down", "rate_limit_error"), retryAfter: 2 },
        failure(503, "Down", "api_error"),
        { content: "Back" },
      );
      t.equal(await forum.ask("Hello?"), "Back");
      const [limited, retried] = mock.getRequests();
      t.equal(mock.getRequests().length, 3);
      t.ok(retried.timestamp - limited.timestamp >= 1900, "the first back-off alone is at most a second");
    });

    await t.test("a permanent error fails the turn at once, and the key is nowhere", async (t) => {
      const forum = await world.forum();
      mock.clearRequests();
      answers.push(failure(404, `No model for ${apiKey}`, "not_found_error"));
      t.match(await forum.ask("Hello?"), /^Sorry, something went wrong/);
      t.match(await forum.turnWith("failed"), { error: /HTTP 404: No model for \[redacted\]/ });
      t.equal(mock.getRequests().length, 1);
      t.notMatch(JSON.stringify(world.logs), new RegExp(`${apiKey}|Hello`));
    });
  });
}
