export default async function (t, { code, write, node }) {
  write("config.ts", code("export default defineConfig"));
  const offered = await node(`
    import { createClient, startWorker } from "yoke-pg";
    import { scriptedModel, waitForTurns } from "yoke-pg/testing";
    import config from "./config.js";
    const model = scriptedModel(["Hello"]);
    const databaseUrl = process.env.DATABASE_URL!;
    const agents = { researcher: { ...config.agents?.researcher, model } };
    const worker = await startWorker({ databaseUrl, config: { ...config, agents } });
    const yoke = createClient({ databaseUrl });
    const acme = yoke.tenant("acme");
    const { id } = await acme.conversations.create();
    await acme.conversations.addParticipant(id, (await acme.agents.create("researcher")).id);
    await acme.conversations.postMessage(id, { parts: [{ type: "text", text: "Hi" }] });
    await waitForTurns({ databaseUrl });
    await Promise.all([worker.stop(), yoke.close()]);
    console.log(JSON.stringify(model.requests[0].tools));`);
  t.match(offered, '"provider":{"id":"anthropic.web_search_20250305","args":{"maxUses":3}}');
}
