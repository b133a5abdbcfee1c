import { startProviders } from "../../models/doubles/index.js";
import { apiKey } from "../../models/mock-provider.js";
import { until } from "../../support/until.js";

export default async function (t, { code, forum: openForum, startWorker }) {
  const { url, env, requests, refusals } = await startProviders(t);
  const baseURL = `baseURL: "${url}/v1"`;
  const sdkModels = code("createAzure", {
    'resourceName: "acme"': baseURL,
    'region: "eu-west-1"': `region: "eu-west-1", baseURL: "${url}"`,
    "createOpenRouter()": `createOpenRouter({ ${baseURL} })`,
    "export default": "const first =",
  });
  const options = code("providerOptions", { "export default": "const second =" });
  const keys = ["AZURE_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "OPENROUTER_API_KEY"];
  startWorker(`${sdkModels}\n${options}\nexport default { agents: { ...first.agents, ...second.agents } };`, {
    ...env,
    ...Object.fromEntries(keys.map((name) => [name, apiKey])),
  });

  for (const agent of ["support", "billing", "sales", "analyst"]) {
    const forum = await openForum({ agents: [agent] });
    await forum.say("Hello");
    t.equal(await until(async () => (await forum.texts())[1]), "ok", `${agent} answers`);
  }
  t.has(requests.at(-1).body, { thinking: { type: "adaptive" }, output_config: { effort: "high" } });
  t.strictSame(refusals(), []);
}
