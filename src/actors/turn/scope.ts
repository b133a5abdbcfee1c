import type { Agent } from "../../agents/definition.js";
import type { TurnContext } from "../../core/model.js";
import type { TurnChange, TurnState } from "../../db/turns.js";
import type { Lease } from "./lease.js";
import type { ToolContext } from "./tools/tool-context.js";

/** Whom a step, a tool call or a model call serves. */
export interface TurnScope {
  /** The tenant, conversation, agent and requester, as models and tools are given them. */
  readonly context: TurnContext;
  /** The turn as the database last described it. */
  readonly turn: TurnState;
  readonly agent: Agent<ToolContext>;
  /** Aborts when the turn is cancelled, or handed to another worker. */
  readonly signal: AbortSignal;
  /** The turn's part of the worker's memory. What a step holds there is released once the step is stored. */
  readonly memory: Lease;
  /** Stores a fact with the next commit, even if the step fails or the turn is no longer this worker's. */
  record(fact: TurnChange): void;
  /** Lets the worker run another turn in this one's slot, until the function that it gives is called. */
  lendSlot(): () => void;
}

export function contextOf({ tenantId, turnId, conversation, requester }: TurnState, agent: Agent): TurnContext {
  return { tenantId, turnId, agent: agent.name, conversation, requester };
}
