export default async function (t, { sql, code, write, node, forum: openForum }) {
  const orders = "const orders = { find: (tenantId: string, id: string) => [tenantId, id, 'packed'].join(' ') };";
  write("config.ts", `${orders}\n${code("find_order: defineTool")}`);
  const forum = await openForum();
  await sql("in French");
  await forum.say("Where is order 42?");

  const instructions = await node(`
    import { type ModelFunction, startWorker } from "yoke-pg";
    import { scriptedModel, waitForTurns } from "yoke-pg/testing";
    import config from "./config.js";
    ${code("const model: ModelFunction")}
    const script = scriptedModel([{ tool: "find_order", input: { id: "42" } }, model]);
    const databaseUrl = process.env.DATABASE_URL!;
    const agents = { support: { ...config.agents?.support, model: script } };
    const worker = await startWorker({ databaseUrl, config: { ...config, agents } });
    await waitForTurns({ databaseUrl });
    await worker.stop();
    console.log(script.requests[0].instructions);`);

  t.match(instructions, "in French", "the tenant's instructions overlay the file's");
  t.match(JSON.stringify(await forum.monologue()), "acme 42 packed", "the file's tool ran");
  t.equal((await forum.texts()).at(-1), "Hello", "the model function answered");
  await sql("turnPer");
  t.match((await forum.tenant.agents.list()).at(-1), { config: { turnPer: "author" } });

  write("bounded.ts", code("defaults: {"));
  const made = await openForum({ agents: ["made"] });
  await made.say("A refund, please");
  await node(`
    import { startWorker } from "yoke-pg";
    import { waitForTurns } from "yoke-pg/testing";
    import config from "./bounded.js";
    const databaseUrl = process.env.DATABASE_URL!;
    const worker = await startWorker({ databaseUrl, config });
    await waitForTurns({ databaseUrl });
    await worker.stop();`);
  t.match(await made.tenant.replies.listHeld(), [{ conversationId: made.id }], "defaults review an agent of any name");
}
