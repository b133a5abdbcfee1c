import type { YokeClient } from "../../../client/client.js";
import type { Conversations } from "../../../client/conversations.js";
import type { Documents } from "../../../client/documents.js";
import type { InferenceMessage, ModelResponse, ToolDescription, TurnContext } from "../../../core/model.js";
import type { AttachOptions, ToolFile } from "../../../core/tool-files.js";
import { countTokens } from "../../../core/usage.js";
import type { SharedConnections } from "../../../db/shared-connections.js";
import type { ModelCaller } from "../model-call.js";
import type { TurnScope } from "../scope.js";
import type { CallFiles } from "./call-files.js";

export interface InferRequest {
  instructions?: string;
  messages: readonly InferenceMessage[];
  tools?: readonly ToolDescription[];
}

export interface ToolContext extends TurnContext {
  /** The forum. */
  conversationId: string;
  branchId: string | null;
  /** The agent. */
  actorId: string;
  /** The same on every run of this call. */
  idempotencyKey: string;
  /** Aborts at the tool's deadline, and when the turn is cancelled or handed to another worker. */
  signal: AbortSignal;
  conversations: Conversations;
  documents: Documents;
  /** Calls the agent's own model. The tokens count towards the turn. */
  llm: { infer(request: InferRequest): Promise<ModelResponse> };
  /** Ends the turn once this step's calls have their results, without asking the model again. */
  endTurn(): void;
  /** Says that the output repeats these messages, so that erasing one of them erases the result too. */
  quote(messageIds: readonly string[]): void;
  /** Adds a file to the call's result, for the model or the forum. If it rejects, the result is an error. */
  attach(file: ToolFile, options?: AttachOptions): Promise<void>;
}

/** What a tool asked for through its context. It is stored with the tool's result. */
export interface ToolEffects {
  endsTurn?: boolean;
  quotes?: string[];
}

export interface ContextSource {
  client: YokeClient;
  toolDb: SharedConnections;
  callModel: ModelCaller;
  scope: TurnScope;
  callId: string;
  effects: ToolEffects;
  files: CallFiles;
}

export function toolContext(source: ContextSource, signal: AbortSignal): ToolContext {
  const { client, toolDb, callModel, scope, callId, effects } = source;
  const { context, turn, agent } = scope;
  const { conversations, documents } = client.tenant(turn.tenantId, { db: toolDb(turn.tenantId) });
  return {
    ...context,
    conversationId: turn.conversation.id,
    branchId: turn.branchId,
    actorId: turn.actorId,
    idempotencyKey: callId,
    signal,
    conversations,
    documents,
    llm: {
      async infer({ instructions = "", messages, tools = [] }) {
        const request = { context, instructions, messages, tools, signal };
        const response = await callModel({ scope, model: agent.model, purpose: "tool", request, isPublic: false });
        return { parts: response.parts, cutOff: response.cutOff, usage: countTokens(response.usage) };
      },
    },
    attach: (file, options) => source.files.attach(file, options),
    endTurn() {
      effects.endsTurn = true;
    },
    quote(messageIds) {
      effects.quotes = [...(effects.quotes ?? []), ...messageIds];
    },
  };
}
