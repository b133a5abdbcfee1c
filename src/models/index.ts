import { createHash } from "node:crypto";
import type { LanguageModelV3 } from "@ai-sdk/provider";
import { LRUCache } from "lru-cache";
import { SetupError } from "../core/errors.js";
import type { Model, ModelFunction, ModelResolver } from "../core/model.js";
import type { Environment } from "../core/settings.js";
import { demoModel } from "./demo.js";
import { type Exchange, type ModelName, sdkExchange } from "./exchange.js";
import { type Provider, providers } from "./providers.js";
import { refuseRoundedCalls } from "./rounded-calls.js";
import { proxiesIn } from "./wire/proxies.js";

/** Base URLs come from `env` alone. All agents on one model and key share it, and what its quirks learn. */
export function createModelResolver(env: Environment): ModelResolver {
  const named = new LRUCache<string, Model>({ max: 200 });
  const given = new WeakMap<LanguageModelV3, Model>();
  return (model, apiKey) => {
    if (typeof model === "function") return functionModel(String(model.modelId || "function"), model);
    if (model === "demo") return functionModel(model, demoModel);
    if (typeof model === "string") {
      const resolved = providerModel(model, env, apiKey);
      if (!named.has(resolved.identity)) named.set(resolved.identity, resolved);
      return named.get(resolved.identity) as Model;
    }
    if (!given.has(model)) given.set(model, sdkModel(model));
    return given.get(model) as Model;
  };
}

function functionModel(name: string, call: ModelFunction): Model {
  return { name, identity: name, isProvider: false, call };
}

function sdkModel(model: LanguageModelV3): Model {
  if (model.specificationVersion !== "v3") {
    throw new SetupError(
      `The model from ${model.provider} is not for AI SDK 6: install that version of its provider package`,
    );
  }
  proxiesIn(process.env);
  // A provider names its protocol after a dot, as in "anthropic.messages".
  const name = `${model.provider.split(".")[0]}:${model.modelId}`;
  const exchange = refuseRoundedCalls(sdkExchange(model), model);
  const connect = async () => (await import("./wire/dispatcher.js")).throughGlobalFetch(exchange);
  return { name, identity: name, isProvider: true, call: onFirstCall(model, connect) };
}

function providerModel(model: string, env: Environment, givenKey: string | undefined): Model {
  const [, prefix = "", modelId = ""] = /^([^:]+):(\S+)$/.exec(model) ?? [];
  const provider = providers.get(prefix);
  const subject = `model ${JSON.stringify(model)}`;
  if (!provider) {
    const forms = [...providers.keys()].map((name) => `"${name}:MODEL"`);
    throw new SetupError(`Unknown ${subject}: use ${forms.join(", ")} or "demo"`);
  }
  const apiKey = givenKey ?? (env[provider.keyVariable]?.trim() || undefined);
  const url = env[provider.urlVariable]?.trim() || provider.defaultUrl;
  const missing = url === undefined ? provider.urlVariable : provider.defaultUrl && !apiKey && provider.keyVariable;
  if (missing) throw new SetupError(`The ${subject} needs ${missing}: set it in the worker's environment`);
  // A faulty proxy variable is met at start-up, and not in a turn.
  proxiesIn(env);
  const baseURL = apiRoot(url as string, provider);
  const digest = createHash("sha256").update(`${baseURL} ${apiKey}`).digest("hex").slice(0, 16);
  const connect = () => provider.connect(env, { apiKey, baseURL }, modelId);
  const call = onFirstCall({ provider: provider.protocol, modelId }, connect, apiKey);
  return { name: model, identity: `${model} ${digest}`, isProvider: true, call };
}

/** Anthropic's own SDK and Ollama give their address without `/v1`, so people write it both ways. */
function apiRoot(address: string, { urlVariable, defaultUrl }: Provider): string {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new SetupError(`${urlVariable} must be a URL that starts with http:// or https://`);
  return url.pathname === "/" ? new URL(defaultUrl ? new URL(defaultUrl).pathname : "/v1", url).href : address;
}

function onFirstCall(model: ModelName, connect: () => Promise<Exchange>, secret?: string): ModelFunction {
  let loaded: Promise<ModelFunction> | undefined;
  return async (request) => {
    loaded ??= import("./adapter.js").then(async ({ adaptModel }) => adaptModel(model, await connect(), secret));
    return (await loaded)(request);
  };
}
