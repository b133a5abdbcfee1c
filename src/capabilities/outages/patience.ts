import { setTimeout as sleep } from "node:timers/promises";
import type { ModelCall, ModelCaller } from "../../actors/turn/model-call.js";
import type { ModelResponse } from "../../core/model.js";
import type { TurnState } from "../../db/turns.js";
import { Delay, type Obstacle, pauseAfter } from "./delay.js";
import { askAgainMs, type Way } from "./gates.js";
import { passGate } from "./passage.js";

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
  const { turn } = call.scope;
  const { signal } = call.request;
  const isTool = call.purpose === "tool";
  const stays = isTool ? !call.model.fallBack : servedBy.get(turn) === way.gateId;
  if (!isTool && (way.limits || way.gates.isTroubled(way.gateId))) servedBy.set(turn, way.gateId);
  const began = performance.now();
  for (let failures = 0; ; ) {
    const outcome = await passGate(way, call, next, stays);
    if (!outcome.obstacle) return outcome.response;

    const { failure, refusal } = outcome.obstacle;
    const pauseMs = failure ? pauseAfter(failure, failures++) : Math.max(askAgainMs, refusal?.shutForMs ?? 0);
    if (!stays || performance.now() + pauseMs - began >= patienceMs(call, outcome.obstacle, failures)) {
      servedBy.delete(turn);
      throw new Delay([outcome.obstacle]);
    }
    await sleep(pauseMs, undefined, { signal }).catch(() => signal.throwIfAborted());
  }
}

/** How long, in all, a call may wait in place for this obstacle. */
function patienceMs({ scope, purpose, model }: ModelCall, obstacle: Obstacle, failures: number): number {
  const { maxAttempts = Number.POSITIVE_INFINITY, retryForMs } = scope.agent.definition;
  if (!obstacle.isOutage) return Number.POSITIVE_INFINITY;
  if (model.fallBack || failures >= maxAttempts) return 0;
  if (purpose === "tool") return Math.min(retryForMs, toolPatienceMs);
  const isRateLimit = (obstacle.failure?.outage?.kind ?? obstacle.refusal?.hindrance) === "rateLimit";
  return isRateLimit ? Math.min(retryForMs, stepPatienceMs) : 0;
}
