import type { Answer } from "../../../agents/answer.js";
import type { Prompt } from "../../../agents/prompt.js";
import type { AgentTool } from "../../../agents/tool.js";
import type { Model, ModelRequest, ModelResponse } from "../../../core/model.js";
import type { MonologueEntry } from "../../../core/monologue.js";
import type { TurnChange } from "../../../db/turns.js";
import type { TurnScope } from "../scope.js";

/**
 * The context of every stage and hook of one step. The same object serves all the step's passes, and each stage sets
 * its fields afresh. Until its stage has run, a field is undefined or left from the pass before.
 */
export interface Step extends TurnScope {
  /** Calls `model` through the middleware for something other than the answer, such as a summary. */
  ask(purpose: string, request: Omit<ModelRequest, "signal" | "context">): Promise<ModelResponse>;

  // Set by loadHistory
  /** The monologue. Its entries are shared with other steps, so replace one rather than change it. */
  entries: readonly MonologueEntry[];
  /** The rest of a monologue that is too large to hold at once. */
  laterPages: AsyncIterable<readonly MonologueEntry[]> | undefined;
  /** Hides what this step may not see of earlier monologues, which a summary is written again from. A hook sets it. */
  screen: ((entries: readonly MonologueEntry[]) => readonly MonologueEntry[]) | undefined;
  /** Opens an attachment, for models and summaries. A hook sets it. */
  readBlob: ModelRequest["readBlob"];

  // Set by prepare
  model: Model;
  instructions: string;
  tools: ReadonlyMap<string, AgentTool>;
  /** Lowers the tokens that history may take. */
  maxRoom: number;
  /** The answer's text may never be forwarded, so nobody may see it while it is written. */
  isTentative: boolean;

  // Set by buildPrompt
  prompt: Prompt;

  // Set by callModel
  response: ModelResponse;
  modelMs: number;

  // Set by readAnswer
  answer: Answer;

  // Set by commit, or by the hook that skips to it
  changes: TurnChange[];
}
