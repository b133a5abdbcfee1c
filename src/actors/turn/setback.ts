import { z } from "zod";
import { type AgentDefinition, coreSettings } from "../../agents/config.js";
import { DefinitionError, UnknownHereError } from "../../agents/definition.js";
import { ModelError, messageOf, SetupError, YokeError } from "../../core/errors.js";
import type { TurnChange, TurnState } from "../../db/turns.js";

type Policy = Pick<AgentDefinition, "failureNotice" | "maxAttempts">;

/** For a turn whose agent could not be loaded. */
const defaultPolicy: Policy = z.object(coreSettings).pick({ failureNotice: true, maxAttempts: true }).parse({});

const longestDelayMs = 3_600_000;

/** Decides whether an error leaves the turn to other workers, sends it back to the queue for a while, or fails it. */
export function setback(error: unknown, turn: TurnState, policy: Policy = defaultPolicy): TurnChange {
  const { failureNotice: notice = policy.failureNotice } = error instanceof DefinitionError ? error : policy;
  if (error instanceof DefinitionError && error.cause instanceof UnknownHereError) {
    const { message: cause, tool } = error.cause;
    return { kind: "decline", cause, tool, notice, definitionVersion: turn.definitionVersion };
  }
  const isPermanent =
    error instanceof ModelError
      ? error.kind !== "transient"
      : error instanceof SetupError || error instanceof YokeError;
  const attempts = turn.failures + 1;
  if (isPermanent || attempts >= policy.maxAttempts) {
    const reason = isPermanent ? messageOf(error) : `${messageOf(error)} (tried ${attempts} times)`;
    return { kind: "failure", error: reason, notice };
  }
  const backOffMs = Math.min(1000 * 2 ** turn.failures, 60_000) * (0.5 + Math.random() / 2);
  const askedMs = (error instanceof ModelError && error.retryAfterMs) || 0;
  return { kind: "release", delayMs: Math.min(Math.max(backOffMs, askedMs), longestDelayMs), error: messageOf(error) };
}
