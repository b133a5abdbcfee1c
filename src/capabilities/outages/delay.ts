import { failureAfter, Setback } from "../../actors/turn/setback.js";
import type { AgentDefinition } from "../../agents/config.js";
import type { ModelError } from "../../core/errors.js";
import type { TurnChange, TurnState } from "../../db/turns.js";

/** Why one model gave no answer: its call failed, or its gate turned the call away. */
export interface Obstacle {
  model: string;
  reason: string;
  /** The provider is the cause, and not `modelLimits` or the queue that an outage has left. */
  isOutage: boolean;
  failure?: ModelError;
  refusal?: { gateId: string; hindrance: string; tokens: number; shutForMs: number };
}

/** A gate summons its turns. This is for the case that it never does. */
const longestWaitMs = 300_000;

/** No model could answer now, and waiting will cure it. */
export class Delay extends Setback {
  readonly obstacles: readonly Obstacle[];

  constructor(obstacles: readonly Obstacle[]) {
    const reasons = obstacles.map(({ model, reason, failure }) =>
      failure && obstacles.length > 1 ? `${model}: ${reason}` : reason,
    );
    const failure = obstacles.find((obstacle) => obstacle.failure)?.failure;
    super("transient", reasons.join("; "), { ...failure, cause: failure?.cause ?? failure });
    this.obstacles = obstacles;
    this.isRoutine = failure === undefined;
  }

  override changeFor(turn: TurnState, { maxAttempts, retryForMs, failureNotice }: AgentDefinition): TurnChange {
    const { obstacles, message } = this;
    const isTried = obstacles.some(({ failure }) => failure);
    // A step that only has to queue for one of its models will get its answer.
    const isOutage = obstacles.every((obstacle) => obstacle.isOutage);
    const tries = turn.failures + turn.outages + 1;
    if (isOutage && isTried && tries >= (maxAttempts ?? Number.POSITIVE_INFINITY)) {
      return failureAfter(message, tries, failureNotice);
    }
    if (isOutage && (turn.delayedMs ?? 0) >= retryForMs) {
      return { kind: "failure", error: `${message} (gave up after retryForMs: ${retryForMs})`, notice: failureNotice };
    }
    const refusals = obstacles.flatMap(({ refusal }) => refusal ?? []);
    return {
      kind: "delay",
      delayMs: Math.min(
        ...obstacles.map(({ failure }) => (failure ? pauseAfter(failure, turn.outages) : longestWaitMs)),
      ),
      error: message,
      isTried,
      isOutage,
      retryForMs,
      gates: refusals.map(({ gateId }) => gateId),
      tokens: Math.max(0, ...refusals.map(({ tokens }) => tokens)),
      definitionVersion: turn.definitionVersion,
    };
  }
}

/** How long a call waits after a failure of its own. It is never long, so that the model's return is soon noticed. */
export function pauseAfter({ outage, retryAfterMs = 0 }: ModelError, earlierFailures: number): number {
  const backOffMs = Math.min(1000 * 2 ** earlierFailures, 8000) * (1 + Math.random() / 2);
  // What a 429 or a bad key asks for is the gate's to keep, so that a turn with a new key need not sit it out.
  return outage?.kind === "down" ? Math.max(backOffMs, retryAfterMs) : backOffMs;
}
