import type { LanguageModelV3 } from "@ai-sdk/provider";
import { fieldsOf } from "../core/fields.js";
import type { Environment } from "../core/settings.js";
import type { Exchange } from "./exchange.js";
import type { DeltaReader } from "./wire/skim.js";

interface Settings {
  apiKey: string | undefined;
  baseURL: string;
}

export interface Provider {
  /** The AI SDK's name for it, which is stored with reasoning and signatures. */
  protocol: string;
  keyVariable: string;
  urlVariable: string;
  /** A provider without one runs on the user's own server, which may need no key. */
  defaultUrl?: string;
  connect(env: Environment, settings: Settings, modelId: string): Promise<Exchange>;
}

type CreateProvider = (settings: Settings & { fetch: typeof fetch }) => (modelId: string) => LanguageModelV3;

function throughSdk(load: () => Promise<CreateProvider>, readDelta?: DeltaReader): Provider["connect"] {
  return async (env, settings, modelId) => {
    const [create, { skimmingExchange }] = await Promise.all([load(), import("./wire/skim.js")]);
    return skimmingExchange(env, (fetch) => create({ ...settings, fetch })(modelId), readDelta);
  };
}

const anthropicDelta: DeltaReader = ({ type, index, delta }) => {
  const { text, thinking } = fieldsOf(type === "content_block_delta" && delta);
  return { block: `${index} ${text === undefined}`, text: text ?? thinking };
};

const responsesDelta: DeltaReader = ({ type, item_id, summary_index, delta }) =>
  type === "response.output_text.delta" || type === "response.reasoning_summary_text.delta"
    ? { block: `${item_id} ${summary_index}`, text: delta }
    : undefined;

/** What may stand before the colon of a `model`. A provider's package is loaded when its model is first called. */
export const providers = new Map<string, Provider>(
  Object.entries({
    anthropic: {
      protocol: "anthropic.messages",
      keyVariable: "ANTHROPIC_API_KEY",
      urlVariable: "ANTHROPIC_BASE_URL",
      defaultUrl: "https://api.anthropic.com/v1",
      connect: throughSdk(async () => (await import("@ai-sdk/anthropic")).createAnthropic, anthropicDelta),
    },
    openai: {
      protocol: "openai.responses",
      keyVariable: "OPENAI_API_KEY",
      urlVariable: "OPENAI_BASE_URL",
      defaultUrl: "https://api.openai.com/v1",
      connect: throughSdk(async () => (await import("@ai-sdk/openai")).createOpenAI, responsesDelta),
    },
    google: {
      protocol: "google.generative-ai",
      keyVariable: "GOOGLE_GENERATIVE_AI_API_KEY",
      urlVariable: "GOOGLE_GENERATIVE_AI_BASE_URL",
      defaultUrl: "https://generativelanguage.googleapis.com/v1beta",
      // Gemini sends few, large chunks, so there is nothing to skim.
      connect: throughSdk(async () => (await import("@ai-sdk/google")).createGoogleGenerativeAI),
    },
    "openai-compatible": {
      protocol: "compatible.chat",
      keyVariable: "YOKE_OPENAI_COMPATIBLE_API_KEY",
      urlVariable: "YOKE_OPENAI_COMPATIBLE_URL",
      connect: async (env, { baseURL, apiKey }, modelId) =>
        (await import("./chat/index.js")).chatExchange(env, baseURL, apiKey, modelId),
    },
  } satisfies Record<string, Provider>),
);
