import type { LanguageModelV3FinishReason, LanguageModelV3Usage } from "@ai-sdk/provider";
import { type Fields, fieldsOf, listOf, stringOf } from "../../core/fields.js";
import type { ProviderCall } from "../exchange.js";
import { ChatCalls, deltaOf } from "./calls.js";

/** The protocol's own words. A quirk knows those that servers add. */
const reasons = new Map<string | undefined, LanguageModelV3FinishReason["unified"]>([
  ["stop", "stop"],
  ["tool_calls", "tool-calls"],
  ["function_call", "tool-calls"],
  ["length", "length"],
  ["content_filter", "content-filter"],
  ["error", "error"],
]);

/** Turns the chunks of one answer into the AI SDK's parts. A field that is missing or of the wrong type is skipped. */
export class ChatAnswer {
  /** Why the model stopped, in the server's word. */
  reason: string | undefined;
  readonly #emit: ProviderCall["emit"];
  readonly #calls: ChatCalls;
  #open: "text" | "reasoning" | undefined;
  #usage: Fields = {};

  constructor(emit: ProviderCall["emit"], onOutput?: ProviderCall["request"]["onOutput"]) {
    this.#emit = emit;
    this.#calls = new ChatCalls(emit, onOutput);
  }

  take(chunk: Fields, source: string): void {
    const choice = fieldsOf(listOf(chunk.choices)[0]);
    const error = chunk.error || choice.error || (chunk.object === "error" && chunk);
    if (error) throw error;
    // Groq has a place of its own for it.
    const usage = chunk.usage ?? fieldsOf(chunk.x_groq).usage;
    if (usage) this.#usage = fieldsOf(usage);
    this.reason = stringOf(choice.finish_reason) || this.reason;

    const delta = deltaOf(chunk);
    if (delta.reasoning_content) this.#write("reasoning", delta.reasoning_content);
    else this.#write("reasoning", delta.reasoning, "reasoning");
    this.#write("text", delta.content);
    // Mistral sends a list of parts.
    for (const part of listOf(delta.content).map(fieldsOf)) {
      for (const thought of listOf(part.thinking)) this.#write("reasoning", fieldsOf(thought).text);
      if (part.type === "text") this.#write("text", part.text);
    }
    this.#write("text", delta.refusal);
    if (delta.tool_calls || delta.function_call) this.#calls.take(delta, source);
  }

  end(): void {
    this.#close();
    this.#calls.end();
    const unified = reasons.get(this.reason?.toLowerCase()) ?? "other";
    this.#emit({ type: "finish", finishReason: { unified, raw: this.reason }, usage: usageOf(this.#usage) });
  }

  #write(type: "text" | "reasoning", delta: unknown, field?: string): void {
    if (typeof delta !== "string" || delta === "") return;
    if (this.#open !== type) {
      this.#close();
      this.#open = type;
      this.#emit({ type: `${type}-start`, id: type, ...(field && { providerMetadata: { compatible: { field } } }) });
    }
    this.#emit({ type: type === "text" ? "text-delta" : "reasoning-delta", id: type, delta });
  }

  #close(): void {
    if (this.#open) this.#emit({ type: `${this.#open}-end`, id: this.#open });
  }
}

function usageOf(usage: Fields): LanguageModelV3Usage {
  const count = (value: unknown) => (Number.isSafeInteger(value) && Number(value) >= 0 ? Number(value) : undefined);
  const cacheRead = count(fieldsOf(usage.prompt_tokens_details).cached_tokens ?? usage.prompt_cache_hit_tokens);
  const reasoning = count(fieldsOf(usage.completion_tokens_details).reasoning_tokens);
  return {
    inputTokens: { total: count(usage.prompt_tokens), noCache: undefined, cacheRead, cacheWrite: undefined },
    outputTokens: { total: count(usage.completion_tokens), text: undefined, reasoning },
  };
}
