import { LRUCache } from "lru-cache";
import type { ModelCall, ModelCaller, ModelMiddleware } from "../../actors/turn/model-call.js";
import type { Part } from "../../core/body.js";
import { ModelError } from "../../core/errors.js";
import type { ModelResponse } from "../../core/model.js";
import { fitsInPieces } from "./pieces.js";
import { isRateLimit, mayMeanTooLong, probe, saying, smallestWindow, tokensOf } from "./probe.js";
import { allowanceSays } from "./rate-limit.js";

/** Any allowance that is counted by the minute has been renewed after this. */
const patienceMs = 120_000;
/** A server that fails at random passes this many short requests, and no long one, once in a thousand times at most. */
const roundsAgainstChance = 5;

/** What a turn has found out about a model. */
interface Findings {
  /** When it last met an error that may simply pass. */
  doubtedAt?: number;
  /** It has proved a prompt too long, and that this many tokens fit. */
  fits?: number;
}

/** Tells a request that is refused for its size from one that is refused for anything else, whatever the words. */
export function refusedForSize(): ModelMiddleware {
  const findingsByTurn = new LRUCache<string, Findings>({ max: 10_000, ttl: 3_600_000 });
  /** Steps whose refusal has another cause. The search for that is refused many times more. */
  const cleared = new WeakSet<object>();

  return async (call, next) => {
    try {
      return await next(call);
    } catch (error) {
      if (!mayMeanTooLong(error) || error.kind === "overflow" || cleared.has(call.scope)) throw error;
      // Anything else that a model function throws is more likely a fault of its own.
      if (!(call.model.isProvider || error.refusedContent || isRateLimit(error))) throw error;
      const size = tokensOf(call.request);
      if (size < smallestWindow) throw error;
      const key = `${call.scope.turn.turnId} ${call.model.identity}`;
      const findings = findingsByTurn.get(key) ?? {};
      findingsByTurn.set(key, findings);

      const outcome = await examine(error, size, findings, call, next);
      if (outcome === "tooLong") throw new ModelError("overflow", error.message, { cause: error.cause });
      if (outcome) return outcome;
      if (error.refusedContent) cleared.add(call.scope);
      throw error;
    }
  };
}

/** Gives the answer if the call goes through after all, and nothing if its size is not shown to be the cause. */
async function examine(
  error: ModelError,
  size: number,
  findings: Findings,
  call: ModelCall,
  next: ModelCaller,
): Promise<ModelResponse | "tooLong" | undefined> {
  const isLimit = isRateLimit(error);
  const said = isLimit ? allowanceSays(error.message, size) : undefined;
  if (said === "fits") return undefined;
  if (size > (findings.fits ?? size)) return "tooLong";

  // An error that may pass is looked into seldom, and one that says when it will pass is first believed.
  const isOverdue = Date.now() - (findings.doubtedAt ?? Date.now()) >= patienceMs;
  if (error.kind === "transient" && said !== "exceeds" && !isOverdue) {
    if (findings.doubtedAt !== undefined) return undefined;
    findings.doubtedAt = Date.now();
    if (error.retryAfterMs !== undefined || said === "near") return undefined;
  }
  if (isOverdue) findings.doubtedAt = Date.now();

  const unlessRefused = (response: Promise<ModelResponse>) =>
    response.catch((again: unknown) => {
      if (!mayMeanTooLong(again)) throw again;
      const isAlike = again.kind !== "transient" || again.outage?.kind === error.outage?.kind;
      if (isAlike || allowanceSays(again.message, size) === "exceeds") return undefined;
      throw again;
    });
  const { maxOutputTokens } = call.request;
  // Windows and allowances also count the room that is asked for the answer.
  const settings = { instructions: "", ...((maxOutputTokens || isLimit) && { maxOutputTokens }) };
  const accepts = async (parts: Part[]) => {
    const messages = [saying("user", ...parts, "Reply with OK, and nothing else.")];
    return (await unlessRefused(probe(call, next, { ...settings, messages }))) !== undefined;
  };

  // A short request with the same settings must pass, and this one fail again.
  const isCertain = error.kind !== "transient" || (isLimit && allowanceSays(error.message, 0) === "exceeds");
  for (let round = 0; round < (isCertain ? 1 : roundsAgainstChance); round++) {
    if (!(await accepts([]))) return undefined;
    call.request.onRetract?.();
    const response = await unlessRefused(next(call));
    if (response) return response;
  }
  if (said === "exceeds" || (isLimit && isOverdue)) return "tooLong";

  // A limit that is nearly used up takes one piece, but not that and its other half.
  findings.fits = await fitsInPieces(call.request, accepts);
  return findings.fits === undefined ? undefined : "tooLong";
}
