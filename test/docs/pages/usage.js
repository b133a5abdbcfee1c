import { startMockProvider } from "../../models/mock-provider.js";

export default async function (t, { sql, code, startWorker, forum: openForum }) {
  const { answers, env } = await startMockProvider(t);
  answers.push({ content: "Hello", usage: { prompt_tokens: 1000, completion_tokens: 500 } });
  startWorker(code("tenantMaxCostPerDay"), env);
  t.equal(await (await openForum()).ask("Hi"), "Hello");
  t.match(await sql("this month"), /^acme\|0\.0006\|1000\|0$/);
  t.match(await sql("usage_by_day"), /^\d{4}-\d\d-\d\d\|support\|openai-compatible:qwen3\|1\|0\.0006$/);
}
