import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { ModelCall, ModelCaller } from "../../actors/turn/model-call.js";
import { ModelError } from "../../core/errors.js";
import type { ModelResponse } from "../../core/model.js";
import type { Obstacle } from "./delay.js";
import type { Report, Way } from "./gates.js";
import { expectedTokens } from "./limits.js";
import { Place } from "./place.js";
import { causeOf, describeHindrance } from "./reasons.js";

export type Outcome = { response: ModelResponse; obstacle?: undefined } | { obstacle: Obstacle };

/** Tries a call once. `stays` says that it will be tried again in place, if it is turned away. */
export async function passGate(way: Way, call: ModelCall, next: ModelCaller, stays: boolean): Promise<Outcome> {
  const { gates, gateId, limits } = way;
  const { model, request, scope } = call;
  if (!limits && !gates.isTroubled(gateId)) return callAndReport(way, call, next, null);

  const { turnId, fence } = scope.turn;
  const callId = randomUUID();
  const tokens = limits?.tokensPerMinute ? expectedTokens(request) : 0;
  const entry = { gateId, model: model.name, limits: limits ?? {}, callId, turnId, fence, tokens, stays };
  const { hindrance, cause, waitMs } = await gates.enter(entry);
  if (hindrance) {
    const refusal = { gateId, hindrance, tokens, shutForMs: waitMs ?? 0 };
    return { obstacle: { model: model.name, ...describeHindrance(model.name, hindrance, cause), refusal } };
  }
  if (waitMs) {
    // At most a second. The provider may ask for a pause meanwhile.
    await sleep(waitMs);
    if (gates.isClosed(gateId)) {
      await gates.leave({ gateId, model: model.name, callId, outcome: null, tokens: 0 }, performance.now());
      return passGate(way, call, next, stays);
    }
  }
  return callAndReport(way, call, next, callId);
}

async function callAndReport(way: Way, call: ModelCall, next: ModelCaller, callId: string | null): Promise<Outcome> {
  const { gates, gateId } = way;
  const model = call.model.name;
  const began = performance.now();
  const place = new Place(way, callId);
  const report = (fields: Omit<Report, "gateId" | "model" | "callId">) =>
    gates.leave({ gateId, model, callId: place.callId, tokens: place.tokens, ...fields }, began);
  try {
    const response = await next(place.counting(call));
    if (callId || gates.isTroubled(gateId)) await report({ outcome: "answered" });
    return { response };
  } catch (error) {
    const failure = error instanceof ModelError ? error : undefined;
    if (!failure?.outage) {
      if (callId) await report({ outcome: null });
      throw error;
    }
    const { turn } = call.scope;
    await report({
      outcome: failure.outage.kind === "rateLimit" ? "rateLimited" : "failed",
      cause: causeOf(failure.outage),
      retryAfterMs: failure.retryAfterMs,
      forumId: turn.conversation.id,
      isRepeat: turn.outages > 0,
    });
    return { obstacle: { model, reason: failure.message, isOutage: true, failure } };
  }
}
