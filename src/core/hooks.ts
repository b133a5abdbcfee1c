import type { Json } from "./body.js";
import type { ModelSetting, TurnContext } from "./model.js";

export type HookKind = "prepare" | "review";

/** What every hook is told of a step. A SQL hook gets the same as JSON, without the `signal`. */
export interface HookContext extends TurnContext {
  /** The forum. */
  conversationId: string;
  branchId: string | null;
  /** The agent. */
  actorId: string;
  /** The step's number in its turn, from 1. */
  step: number;
  /** The text of the input that the turn answers. */
  input: string;
  /** Aborts at the hook's deadline, and when the turn is cancelled or handed to another worker. */
  signal: AbortSignal;
}

export interface PrepareContext extends HookContext {
  /** The names of the agent's tools. */
  tools: string[];
}

/** A field that is null counts as left out. */
export interface Preparation {
  /** Added after the agent's own. */
  instructions?: string | null;
  /** Of the agent's tools, the step gets only these. */
  tools?: readonly string[] | null;
  model?: ModelSetting | null;
  /** For a `model` of the form `provider:model`, from the same hook. */
  apiKey?: string | null;
  /** Answers with no model call. */
  reply?: string | null;
}

export interface ReviewContext extends HookContext {
  /** As the review before left it. Empty if the step has only calls. */
  text: string;
  calls: { name: string; input: Json }[];
}

export type Review = { reason?: string | null } & (
  | { action: "send" | "hold" | "block" }
  | { action: "replace"; text: string }
  | { action: "retry"; feedback: string }
);

// biome-ignore lint/suspicious/noConfusingVoidType: a hook with nothing to add has no return statement
type Prepared = Preparation | null | undefined | void;

export type PrepareHook = (context: PrepareContext) => Prepared | PromiseLike<Prepared>;
export type ReviewHook = (context: ReviewContext) => Review | PromiseLike<Review>;
