import { addUsage, callModel, noUsage } from "../../agents/call-model.js";
import type { Agent } from "../../agents/definition.js";
import type { YokeClient } from "../../client/client.js";
import type { Conversations } from "../../client/conversations.js";
import type { InferenceMessage, ModelResponse, ToolDescription, Usage } from "../../core/model.js";
import type { TurnState } from "../../db/turns.js";

export interface InferRequest {
  instructions?: string;
  messages: readonly InferenceMessage[];
  tools?: readonly ToolDescription[];
}

export interface ToolContext {
  tenantId: string;
  /** The forum. */
  conversationId: string;
  branchId: string | null;
  /** The agent. */
  actorId: string;
  turnId: string;
  /** The same on every run of this call. */
  idempotencyKey: string;
  /** Aborts at the tool's deadline, and when the turn is cancelled or handed to another worker. */
  signal: AbortSignal;
  conversations: Conversations;
  /** Calls the agent's own model. The tokens count towards the turn. */
  llm: { infer(request: InferRequest): Promise<ModelResponse> };
  /** Ends the turn once this step's calls have their results, without asking the model again. */
  endTurn(): void;
  /** Says that the output repeats these messages, so that erasing one of them erases the result too. */
  quote(messageIds: readonly string[]): void;
}

/** What a tool asked for through its context. It is stored with the tool's result. */
export interface ToolEffects {
  endsTurn?: boolean;
  quotes?: string[];
  usage?: Usage;
}

export interface ContextSource {
  client: YokeClient;
  agent: Agent<ToolContext>;
  turn: TurnState;
  callId: string;
  effects: ToolEffects;
}

export function toolContext({ client, agent, turn, callId, effects }: ContextSource, signal: AbortSignal): ToolContext {
  return {
    tenantId: turn.tenantId,
    conversationId: turn.forumId,
    branchId: turn.branchId,
    actorId: turn.actorId,
    turnId: turn.turnId,
    idempotencyKey: callId,
    signal,
    conversations: client.tenant(turn.tenantId).conversations,
    llm: {
      async infer({ instructions = "", messages, tools = [] }) {
        const answer = await callModel(agent, { instructions, messages, tools, signal });
        effects.usage = addUsage(effects.usage ?? noUsage, answer.usage);
        return answer;
      },
    },
    endTurn() {
      effects.endsTurn = true;
    },
    quote(messageIds) {
      effects.quotes = [...(effects.quotes ?? []), ...messageIds];
    },
  };
}
