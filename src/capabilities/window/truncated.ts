import { randomUUID } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { ModelCall, ModelCaller, ModelMiddleware } from "../../actors/turn/model-call.js";
import { ModelError } from "../../core/errors.js";
import { countTokens } from "../../core/usage.js";
import { mayMeanTooLong, probe, saying, tokensOf } from "./probe.js";

/** No server truncates a prompt that is shorter than this. */
const smallestTokens = 1000;
/** An operator may restart the server with a larger window. */
const windowTtlMs = 600_000;
const fillerTokens = 100;

/** What a worker has found out about a model. */
interface Findings {
  /** It has read this many tokens at once. Infinite if its usage can never show a truncation. */
  reads: number;
  /** When it was found to read no more than that. */
  cappedAt?: number;
  measuring?: Promise<void>;
}

/**
 * Ollama drops the start of a long prompt, and reports only the tokens that it kept. A low count can also come from a
 * cache or a good tokenizer, so it is checked with a prompt that has neither, once for each size.
 */
export function silentTruncation(): ModelMiddleware {
  const findingsByModel = new LRUCache<string, Findings>({ max: 1000 });
  const lastCounts = new LRUCache<string, { size: number; counted: number }>({ max: 10_000 });

  /** A prompt only grows, so its count must keep step, even where the estimate is far off. */
  function fallsBehind({ scope, model, purpose }: ModelCall, size: number, counted: number): boolean {
    if (purpose !== "step") return false;
    const key = `${scope.turn.monologueId} ${model.identity}`;
    const last = lastCounts.get(key);
    lastCounts.set(key, { size, counted });
    return last !== undefined && size > last.size && counted - last.counted < (size - last.size) / 4;
  }

  return async (call, next) => {
    const size = call.model.isProvider ? tokensOf(call.request) : 0;
    if (size < smallestTokens) return next(call);
    const findings = findingsByModel.get(call.model.identity) ?? { reads: 0 };
    findingsByModel.set(call.model.identity, findings);
    const isCapped = () => Date.now() - (findings.cappedAt ?? 0) < windowTtlMs;
    if (isCapped() && size > findings.reads) throw truncated(findings);

    const response = await next(call);
    const counted = countTokens(response.usage).inputTokens;
    if (counted === 0) return response;
    findings.reads = Math.max(findings.reads, counted);
    const isLow = fallsBehind(call, size, counted) || counted < size * 0.7;
    const mayBeAtCap = () => Math.max(size, counted / 0.95) > findings.reads;
    if ((isLow || findings.cappedAt) && mayBeAtCap() && !isCapped()) {
      findings.measuring ??= measure(findings, Math.max(size, counted) * 1.5, call, next).finally(() => {
        findings.measuring = undefined;
      });
      // A test that could not be made leaves this answer as it is, and is made again after the next.
      await findings.measuring.catch(() => call.request.signal.throwIfAborted());
    }
    if (isCapped() && mayBeAtCap()) throw truncated(findings);
    return response;
  };
}

async function measure(findings: Findings, tokens: number, call: ModelCall, next: ModelCaller): Promise<void> {
  const countFor = async (exchanges: number) => {
    // Each word is a token at least, and the random start keeps every cache out of it.
    const filler = Array.from({ length: exchanges }, () => [
      saying("user", "the ".repeat(fillerTokens)),
      saying("assistant", "OK"),
    ]);
    const messages = [...filler.flat(), saying("user", "Reply with OK.")];
    return countTokens((await probe(call, next, { instructions: randomUUID(), messages, tools: [] })).usage)
      .inputTokens;
  };
  try {
    const counted = await countFor(Math.ceil(tokens / fillerTokens));
    const isCapped = counted < tokens * 0.9;
    // Some gateways report the same figure for any prompt.
    const isMeaningless = isCapped && (await countFor(0)) > counted / 2 - 1;
    findings.reads = isMeaningless ? Number.POSITIVE_INFINITY : Math.max(findings.reads, counted);
    findings.cappedAt = isCapped && !isMeaningless ? Date.now() : undefined;
  } catch (error) {
    // A server that refuses a long prompt does not truncate it.
    if (!mayMeanTooLong(error) || error.kind === "transient") throw error;
    findings.reads = Number.POSITIVE_INFINITY;
    findings.cappedAt = undefined;
  }
}

function truncated({ reads }: Findings): ModelError {
  return new ModelError("overflow", `The model's server reads only about ${reads} tokens, and drops the rest`);
}
