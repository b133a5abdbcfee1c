import { startMockProvider } from "../../models/mock-provider.js";

export default async function (t, { world, sql, set, code, startWorker, forum: openForum }) {
  const { answers, env } = await startMockProvider(t);
  const usage = { input_tokens: 1000, output_tokens: 100 };
  const calling = (name, input) => ({ toolCalls: [{ name, arguments: JSON.stringify(input) }], usage });
  answers.push(
    calling("ask_policy", { task: "Shoes, bought last week" }),
    calling("give_output", { isRefundable: true, reason: "Within 30 days" }),
    { content: "You will get a refund.", usage },
  );
  startWorker(code("export default defineConfig"), env);
  const forum = await openForum();
  t.equal(await forum.ask("Can I return my shoes?"), "You will get a refund.");

  t.equal(await sql("output ->>"), "true");
  await sql("'triage'");
  t.match(await sql("with all its sub-agents"), /^policy\|1\|0\.\d+\nsupport\|2\|0\.\d+$/);
  t.match(await sql("conversation_create_child"), /\|notes\n[\da-f-]+\|$/);

  answers.push(calling("transfer_to_billing", {}), { content: "Here is your invoice.", usage });
  t.equal(await forum.ask("And my invoice?"), "Here is your invoice.");
  await world.settled();
  await set({ billing: (await forum.tenant.agents.create("billing")).id, support: forum.agent.actorId });
  const stintId = await sql("agent_handoff");
  t.match((await forum.conversations.roster(forum.id)).at(-1), { id: stintId, name: "support" });
}
