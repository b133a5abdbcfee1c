import { startMockProvider } from "../../models/mock-provider.js";

export default async function (t, { sql, code, startWorker, forum: openForum }) {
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
}
