import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { createAmazonBedrock } from "@ai-sdk/amazon-bedrock";
import { createAzure } from "@ai-sdk/azure";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { createOpenRouter } from "@openrouter/ai-sdk-provider";
import { apiKey, providerEnv } from "../mock-provider.js";
import { anthropic } from "./anthropic.js";
import { bedrock } from "./bedrock.js";
import { chat } from "./chat.js";
import { gemini } from "./gemini.js";
import { responses } from "./responses.js";
import { Refusal } from "./rules.js";

const protocols = [anthropic, responses, chat, gemini, bedrock];

/**
 * A server that speaks five protocols, and refuses what their services refuse.
 *
 * It gives `answers` in order, then "ok". One is `{ reasoning, text, calls: [{ id, name, input }] }`, or a function
 * that writes the response itself. `rule(body)` may `demand` more. `requests` has `{ body, headers, blocks, refusal }`
 * for each, `env` leads the string models here, and `models` has a model for each way to reach a provider.
 */
export async function startProviders(t, host = "127.0.0.1") {
  const server = createServer(async (incoming, response) => {
    const protocol = protocols.find(({ path }) => path.test(incoming.url));
    if (!protocol) return response.writeHead(404).end();
    const [body, { headers }] = [await json(incoming), incoming];
    const request = { body, headers, blocks: protocol.blocks(body) };
    double.requests.push(request);
    try {
      protocol.check(body, headers);
      double.rule?.(body);
    } catch (error) {
      request.refusal = error.message;
      const status = error instanceof Refusal ? error.status : 400;
      response.writeHead(status, { "content-type": "application/json" });
      return response.end(JSON.stringify(protocol.error(error.message, status)));
    }
    const answer = double.answers.shift() ?? { text: "ok" };
    if (typeof answer === "function") return answer(response);
    response.writeHead(200, { "content-type": protocol.contentType ?? "text/event-stream" });
    for (const event of protocol.stream(answer, body, double.requests.length)) response.write(event);
    response.end();
  });
  await once(server.listen(0, host), "listening");
  t.teardown(() => server.close().closeAllConnections());
  const url = `http://${host}:${server.address().port}`;
  const double = {
    ...{ url, env: providerEnv(url), models: modelsAt(url), answers: [], requests: [], rule: undefined },
    sent: () => double.requests.at(-1).body,
    refusals: () => double.requests.flatMap(({ refusal }) => refusal ?? []),
    /** How many requests `work` makes. */
    async count(work) {
      const before = double.requests.length;
      await work();
      return double.requests.length - before;
    },
  };
  return double;
}

function modelsAt(url) {
  const baseURL = `${url}/v1`;
  const aws = { region: "eu-west-1", accessKeyId: "test", secretAccessKey: "test", apiKey: "", baseURL: url };
  return {
    anthropic: "anthropic:claude-sonnet-5-5",
    openai: "openai:gpt-5",
    google: "google:gemini-3-pro",
    compatible: "openai-compatible:local",
    sdkCompatible: createOpenAICompatible({ name: "own", baseURL, apiKey, includeUsage: true })("local"),
    azure: createAzure({ baseURL, apiKey })("gpt-5"),
    bedrock: createAmazonBedrock(aws)("eu.anthropic.claude-sonnet-5-5"),
    openrouter: createOpenRouter({ baseURL, apiKey })("mistralai/mistral-large"),
  };
}

export const modelNames = Object.keys(modelsAt("http://127.0.0.1"));
