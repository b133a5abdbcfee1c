import type { LanguageModelV3CallOptions, LanguageModelV3Message, LanguageModelV3Prompt } from "@ai-sdk/provider";
import { LRUCache } from "lru-cache";
import type { ModelRequest } from "../../../core/model.js";
import type { ModelName, ProviderCall, Quirk } from "../../exchange.js";
import { isRefusal } from "./failed-request.js";

type Options = LanguageModelV3CallOptions;
export type AssistantContent = Extract<LanguageModelV3Message, { role: "assistant" }>["content"];

/** A change that some servers need and others refuse, so that it cannot be made for all. */
export interface Remedy {
  /** Which models it may help. Default: all. */
  suits?(model: ModelName): boolean;
  /** What a refusal that it may cure mentions. */
  clue: RegExp;
  /** Undefined when there is nothing to change. */
  mend(options: Options, model: ModelName): Options | undefined;
  /** Requests that differ in this are learnt about apart, so that one agent's settings do not change another's. */
  caseOf?(call: ProviderCall): string;
}

/** Tries a remedy when a refusal points to it. It is kept only if it works, and until the server objects to it. */
export function whenRefused({ suits, clue, mend, caseOf }: Remedy): Quirk {
  return (next, model) => {
    if (suits && !suits(model)) return next;
    let needed: LRUCache<string, true> | undefined;
    /** Requests on which it moved a refusal on to another cause. The quirk that mends that one sends them again. */
    const promising = new WeakSet<ModelRequest>();
    return async (call) => {
      const key = caseOf?.(call) ?? "";
      let mended = (needed?.get(key) || promising.has(call.request)) && mend(call.options, model);
      try {
        await next(mended ? { ...call, options: mended } : call);
      } catch (error) {
        if (!isRefusal(error, clue)) throw error;
        const other = mended ? call.options : mend(call.options, model);
        if (!other) throw error;
        mended = !mended && other;
        await next({ ...call, options: other }).catch((error: unknown) => {
          if (mended && isRefusal(error, /./) && !isRefusal(error, clue)) promising.add(call.request);
          throw error;
        });
        if (!mended) needed?.delete(key);
      }
      if (!mended) return;
      needed ??= new LRUCache({ max: 2000 });
      needed.set(key, true);
    };
  };
}

/** For a remedy that makes a prompt worse, and that may have worked only because of what one tenant wrote. */
export function eachTenant({ request }: ProviderCall): string {
  return request.context?.tenantId;
}

export function speaksChat({ provider }: ModelName): boolean {
  return provider.endsWith(".chat");
}

/** Adds fields to the body of a Chat Completions request. One that is undefined is removed. */
export function withChatFields(options: Options, { provider }: ModelName, fields: Record<string, number | undefined>) {
  const name = provider.split(".")[0] as string;
  const { providerOptions } = options;
  return { ...options, providerOptions: { ...providerOptions, [name]: { ...providerOptions?.[name], ...fields } } };
}

/** The options with each assistant message that `change` gives new content for. Undefined if it gave none. */
export function withAssistants(
  options: Options,
  change: (content: AssistantContent, index: number) => AssistantContent | false,
): Options | undefined {
  let prompt: LanguageModelV3Prompt | undefined;
  for (const [index, message] of options.prompt.entries()) {
    const content = message.role === "assistant" && change(message.content, index);
    if (!content) continue;
    prompt ??= [...options.prompt];
    prompt[index] = { ...message, role: "assistant", content };
  }
  return prompt && { ...options, prompt };
}
