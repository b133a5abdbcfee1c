import { Agent } from "@mastra/core/agent";
import { Memory } from "@mastra/memory";
import { PostgresStore } from "@mastra/pg";
import { fakeModel } from "./model.js";

export async function startAgent({ databaseUrl, modelMs }, method, createModel) {
  const storage = new PostgresStore({ connectionString: databaseUrl, max: 20 });
  await storage.init();
  const answer = (prompt) =>
    fakeModel(
      prompt.filter((m) => m.role !== "system").map((m) => m.content[0].text),
      modelMs,
    );
  const agent = new Agent({
    name: "agent",
    instructions: "Reply.",
    model: { provider: "fake", modelId: "fake", ...createModel(answer) },
    // By default Mastra loads only the last 10 messages and spends a model call on a thread title.
    memory: new Memory({ storage, options: { lastMessages: 10000, threads: { generateTitle: false } } }),
  });
  return {
    async turn(conversation, text) {
      const memory = { thread: `${conversation}`, resource: `user-${conversation}` };
      return (await agent[method](text, { memory })).text;
    },
    stop: () => storage.close(),
  };
}
