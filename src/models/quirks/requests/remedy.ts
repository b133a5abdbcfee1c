import type { LanguageModelV3CallOptions, LanguageModelV3Message, LanguageModelV3Prompt } from "@ai-sdk/provider";
import { LRUCache } from "lru-cache";
import type { ModelName, Quirk } from "../../exchange.js";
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
  caseOf?(options: Options): string;
}

/** Tries a remedy when a refusal points to it. It is kept only if it works, and until the server objects to it. */
export function whenRefused({ suits, clue, mend, caseOf }: Remedy): Quirk {
  return (next, model) => {
    if (suits && !suits(model)) return next;
    let needed: LRUCache<string, true> | undefined;
    return async (call) => {
      const key = caseOf?.(call.options) ?? "";
      const known = needed?.get(key) && mend(call.options, model);
      try {
        await next(known ? { ...call, options: known } : call);
      } catch (error) {
        const other = isRefusal(error, clue) && (known ? call.options : mend(call.options, model));
        if (!other) throw error;
        await next({ ...call, options: other });
        needed ??= new LRUCache({ max: 100 });
        if (known) needed.delete(key);
        else needed.set(key, true);
      }
    };
  };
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
