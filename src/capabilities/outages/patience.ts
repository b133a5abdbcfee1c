import { setTimeout as sleep } from "node:timers/promises";
import type { ModelCall, ModelCaller } from "../../actors/turn/model-call.js";
import type { ModelResponse } from "../../core/model.js";
import type { TurnState } from "../../db/turns.js";
import { Delay, type Obstacle, pauseAfter } from "./delay.js";
import { passGate, type Way } from "./passage.js";

const askAgainMs = 250;
/** Half a tool's default deadline, so that the tool gets the cause and has time to act on it. */
const toolPatienceMs = 30_000;
/** As long as a limit by the minute can last. */
const stepPatienceMs = 65_000;

/** The limited model that a step has already called, under the state that the step began with. */
const servedBy = new WeakMap<TurnState, string>();

/**
 * Calls a model, or throws a Delay, with which its step goes back to the queue. Two kinds of call wait in place for a
 * while: a tool's, which cannot go back, and a later one of a step, such as the second part of a summary, since a step
 * that started over each time that it met a limit would never end.
 */
export async function callPatiently(way: Way, call: ModelCall, next: ModelCaller): Promise<ModelResponse> {
  const { turn, agent } = call.scope;
  const isTool = call.purpose === "tool";
  const stays = isTool ? !call.model.fallBack : servedBy.get(turn) === way.gateId;
  const began = performance.now();
  for (let failures = 0; ; ) {
    if (!isTool && (way.limits || way.gates.isTroubled(way.gateId))) servedBy.set(turn, way.gateId);
    const outcome = await passGate(way, call, next, stays);
    if (!outcome.obstacle) return outcome.response;

    const { obstacle } = outcome;
    const { maxAttempts = Number.POSITIVE_INFINITY, retryForMs } = agent.definition;
    const pauseMs = obstacle.failure
      ? pauseAfter(obstacle.failure, failures++)
      : Math.max(askAgainMs, obstacle.refusal?.shutForMs ?? 0);
    const patienceMs = Math.min(retryForMs, isTool ? toolPatienceMs : stepPatienceMs);
    const isWorthWaiting =
      !obstacle.isOutage ||
      ((isTool || (isRateLimit(obstacle) && !call.model.fallBack)) &&
        failures < maxAttempts &&
        performance.now() + pauseMs - began < patienceMs);
    if (!stays || !isWorthWaiting) {
      servedBy.delete(turn);
      throw new Delay([obstacle]);
    }
    await sleep(pauseMs, undefined, { signal: call.request.signal }).catch(() => call.request.signal.throwIfAborted());
  }
}

function isRateLimit({ failure, refusal }: Obstacle): boolean {
  return (failure?.outage?.kind ?? refusal?.hindrance) === "rateLimit";
}
