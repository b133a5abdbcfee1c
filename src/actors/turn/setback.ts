import { type AgentDefinition, coreSettings } from "../../agents/config.js";
import { DefinitionError, UnknownHereError } from "../../agents/definition.js";
import { ModelError, messageOf, SetupError, YokeError } from "../../core/errors.js";
import type { TurnChange, TurnState } from "../../db/turns.js";

/** For a turn whose agent could not be loaded. */
const defaultNotice = coreSettings.failureNotice.parse(undefined);

/** For errors that are no outage, unless `maxAttempts` is set. */
const defaultAttempts = 5;
const longestDelayMs = 3_600_000;

/** An error with which a capability says for itself what becomes of the turn. */
export abstract class Setback extends ModelError {
  /** Nothing has gone wrong in this turn, so it is not logged unless the turn fails. */
  isRoutine = false;

  abstract changeFor(turn: TurnState, definition: AgentDefinition): TurnChange;
}

/** Whether an ordinary error would now fail the turn. */
export function isLastAttempt({ failures, outages }: TurnState, definition?: AgentDefinition): boolean {
  const maxAttempts = definition?.maxAttempts;
  return maxAttempts === undefined ? failures + 1 >= defaultAttempts : failures + outages + 1 >= maxAttempts;
}

export function failureAfter(reason: string, tries: number, notice: string | null): TurnChange {
  return { kind: "failure", error: `${reason} (tried ${tries} times)`, notice };
}

/** Decides whether an error leaves the turn to other workers, sends it back to the queue for a while, or fails it. */
export function setback(error: unknown, turn: TurnState, definition?: AgentDefinition): TurnChange {
  if (error instanceof Setback && definition) return error.changeFor(turn, definition);
  const agentsNotice = definition ? definition.failureNotice : defaultNotice;
  const { failureNotice: notice = agentsNotice } = error instanceof DefinitionError ? error : {};
  if (error instanceof DefinitionError && error.cause instanceof UnknownHereError) {
    const { message: cause, tool } = error.cause;
    return { kind: "decline", cause, tool, notice, definitionVersion: turn.definitionVersion };
  }
  const isPermanent =
    error instanceof ModelError
      ? error.kind !== "transient"
      : error instanceof SetupError || error instanceof YokeError;
  if (isPermanent) return { kind: "failure", error: messageOf(error), notice };
  if (isLastAttempt(turn, definition)) return failureAfter(messageOf(error), turn.failures + turn.outages + 1, notice);
  const backOffMs = Math.min(1000 * 2 ** turn.failures, 60_000) * (0.5 + Math.random() / 2);
  const askedMs = (error instanceof ModelError && error.retryAfterMs) || 0;
  return { kind: "release", delayMs: Math.min(Math.max(backOffMs, askedMs), longestDelayMs), error: messageOf(error) };
}
