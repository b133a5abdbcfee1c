import { createHash } from "node:crypto";
import type { LanguageModelV3 } from "@ai-sdk/provider";
import { SetupError } from "../core/errors.js";
import type { Model, ModelFunction, ModelResolver } from "../core/model.js";
import type { Environment } from "../core/settings.js";
import { demoModel } from "./demo.js";

interface Provider {
  keyVariable: string;
  urlVariable: string;
  /** A provider without one runs on the user's own server, which may need no key. */
  defaultUrl?: string;
  load(settings: { apiKey: string | undefined; baseURL: string }, modelId: string): Promise<LanguageModelV3>;
}

const providers = new Map<string, Provider>(
  Object.entries({
    anthropic: {
      keyVariable: "ANTHROPIC_API_KEY",
      urlVariable: "ANTHROPIC_BASE_URL",
      defaultUrl: "https://api.anthropic.com/v1",
      load: async (settings, id) => (await import("@ai-sdk/anthropic")).createAnthropic(settings)(id),
    },
    openai: {
      keyVariable: "OPENAI_API_KEY",
      urlVariable: "OPENAI_BASE_URL",
      defaultUrl: "https://api.openai.com/v1",
      load: async (settings, id) => (await import("@ai-sdk/openai")).createOpenAI(settings)(id),
    },
    "openai-compatible": {
      keyVariable: "YOKE_OPENAI_COMPATIBLE_API_KEY",
      urlVariable: "YOKE_OPENAI_COMPATIBLE_URL",
      load: async (settings, id) =>
        (await import("@ai-sdk/openai-compatible")).createOpenAICompatible({
          ...settings,
          name: "compatible",
          includeUsage: true,
        })(id),
    },
  } satisfies Record<string, Provider>),
);

/** Keys and base URLs come from `env` alone. A provider's package is loaded when its model is first called. */
export function createModelResolver(env: Environment): ModelResolver {
  return (model) => {
    if (typeof model === "function") return functionModel(String(model.modelId || "function"), model);
    if (model === "demo") return functionModel(model, demoModel);
    if (typeof model === "string") return providerModel(model, env);
    if (model.specificationVersion !== "v3") {
      throw new SetupError(
        `The model from ${model.provider} is not for AI SDK 6: install that version of its provider package`,
      );
    }
    // A provider names its protocol after a dot, as in "anthropic.messages".
    const name = `${model.provider.split(".")[0]}:${model.modelId}`;
    return { name, identity: name, isProvider: true, call: sdkModel(async () => model) };
  };
}

function functionModel(name: string, call: ModelFunction): Model {
  return { name, identity: name, isProvider: false, call };
}

function providerModel(model: string, env: Environment): Model {
  const [, prefix = "", modelId = ""] = /^([^:]+):(\S+)$/.exec(model) ?? [];
  const provider = providers.get(prefix);
  const subject = `model ${JSON.stringify(model)}`;
  if (!provider) {
    throw new SetupError(
      `Unknown ${subject}: use "anthropic:MODEL", "openai:MODEL", "openai-compatible:MODEL" or "demo"`,
    );
  }
  const apiKey = env[provider.keyVariable]?.trim() || undefined;
  const url = env[provider.urlVariable]?.trim() || provider.defaultUrl;
  const missing = url === undefined ? provider.urlVariable : provider.defaultUrl && !apiKey && provider.keyVariable;
  if (missing) throw new SetupError(`The ${subject} needs ${missing}: set it in the worker's environment`);
  const baseURL = apiRoot(url as string, provider.urlVariable);
  const digest = createHash("sha256").update(`${baseURL} ${apiKey}`).digest("hex").slice(0, 16);
  const call = sdkModel(() => provider.load({ apiKey, baseURL }, modelId), apiKey);
  return { name: model, identity: `${model} ${digest}`, isProvider: true, call };
}

/** Anthropic's own SDK and Ollama give their address without `/v1`, so people write it both ways. */
function apiRoot(address: string, variable: string): string {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new SetupError(`${variable} must be a URL that starts with http:// or https://`);
  return url.pathname === "/" ? new URL("/v1", url).href : address;
}

function sdkModel(load: () => Promise<LanguageModelV3>, secret?: string): ModelFunction {
  let loaded: Promise<ModelFunction> | undefined;
  return async (request) => {
    loaded ??= import("./adapter.js").then(async ({ adaptModel }) => adaptModel(await load(), secret));
    return (await loaded)(request);
  };
}
