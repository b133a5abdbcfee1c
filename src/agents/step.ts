import type { Part } from "../core/body.js";
import { ModelError } from "../core/errors.js";
import type { ModelRequest, Usage } from "../core/model.js";
import type { MonologueEntry } from "../core/monologue.js";
import { type Answer, addUsage, callUnlessOverflow, noUsage } from "./call-model.js";
import { type Compaction, compactAt } from "./compaction.js";
import { chooseCut } from "./compaction-cut.js";
import { type Agent, roomForHistory } from "./definition.js";
import { type PlannedCall, planCall } from "./plan-calls.js";
import { buildPrompt, openingNote, type Prompt } from "./prompt.js";
import type { Passage } from "./prompt-passage.js";
import { storableParts } from "./step-parts.js";

export interface StepRequest extends Pick<ModelRequest, "signal" | "onText" | "readBlob"> {
  agent: Agent;
  entries: readonly MonologueEntry[];
  turnId: string;
  /** The text given to `onText` so far is void, because the prompt turned out too long. */
  onOverflow?: () => void;
}

export interface Step {
  kind: "step";
  /** Empty when the model said nothing. */
  parts: Part[];
  /** One for each `tool_call` part, in order. */
  calls: PlannedCall[];
  usage: Usage;
}

export type StepOutcome = Step | Compaction;

/** With less room than this, not even a clipped message fits. */
const smallestRoom = 32;
/** Instructions shorter than this fit any model's window. */
const longInstructionTokens = 500;

/**
 * Asks the model for the turn's next step, or for a summary when the history has outgrown the window.
 * Throws a transient or permanent ModelError, or the signal's reason.
 */
export async function takeStep(request: StepRequest): Promise<StepOutcome> {
  const { agent, entries, turnId } = request;
  const room = roomForHistory(agent);
  if (room < smallestRoom) throw instructionsTooLong(agent, `contextTokens (${agent.definition.contextTokens})`);

  const prompt = buildPrompt({ agentName: agent.name, entries, turnId, room });
  const tokens = Math.max(prompt.tokens, reportedTokens(prompt) - agent.fixedTokens);
  // The cut works in estimated tokens, so its room shrinks by as much as the estimate falls short.
  const cut = tokens > room && chooseCut(prompt.passages, turnId, (room * prompt.tokens) / tokens, true);
  if (cut) return compactAt(cut, request);

  const answer = await callUnlessOverflow(agent, modelRequest(request, prompt, room));
  return answer ? toStep(request, answer) : recoverFromOverflow(request, prompt, room);
}

/** The size of the prompt by the model's own count at its last step, plus an estimate of what came since. */
function reportedTokens({ passages }: Prompt): number {
  let since = 0;
  for (let index = passages.length - 1; index >= 0; index--) {
    const { entry, tokens } = passages[index] as Passage;
    since += tokens;
    if (entry?.byAgent && entry.trace.inputTokens) return entry.trace.inputTokens + since;
  }
  return 0;
}

/** The model's window is smaller than the estimate allowed for. Compact if possible, and otherwise clip harder. */
async function recoverFromOverflow(request: StepRequest, refused: Prompt, fullRoom: number): Promise<StepOutcome> {
  const { agent, entries, turnId, onOverflow } = request;
  onOverflow?.();
  const probeUsage =
    agent.fixedTokens > Math.max(longInstructionTokens, refused.tokens) ? await probe(request) : noUsage;
  const cut = chooseCut(refused.passages, turnId, Math.min(fullRoom, refused.tokens), true);
  const outcome = cut ? await compactAt(cut, request) : await stepWithLessRoom();
  return { ...outcome, usage: addUsage(outcome.usage, probeUsage) };

  async function stepWithLessRoom(): Promise<Step> {
    for (let room = Math.min(fullRoom / 2, refused.tokens * 2); room >= smallestRoom; room /= 2) {
      const prompt = buildPrompt({ agentName: agent.name, entries, turnId, room });
      const answer = await callUnlessOverflow(agent, modelRequest(request, prompt, room));
      if (answer) return toStep(request, answer);
      onOverflow?.();
    }
    throw instructionsTooLong(agent, "the model's context window");
  }
}

/** Finds out whether the instructions alone overflow, which no summary could cure. */
async function probe({ agent, signal }: StepRequest): Promise<Usage> {
  const { instructions } = agent.definition;
  const messages = [openingNote.message];
  const answer = await callUnlessOverflow(agent, {
    purpose: "probe",
    instructions,
    messages,
    tools: agent.toolDescriptions,
    signal,
    maxOutputTokens: 16,
  });
  if (!answer) throw instructionsTooLong(agent, "the model's context window");
  return answer.usage;
}

function modelRequest(
  { agent, signal, onText, readBlob }: StepRequest,
  { messages }: Prompt,
  room: number,
): ModelRequest {
  const { instructions, maxOutputTokens, temperature } = agent.definition;
  const tools = agent.toolDescriptions;
  return {
    instructions,
    messages,
    tools,
    signal,
    onText,
    readBlob,
    maxOutputTokens,
    temperature,
    maxFileTokens: Math.floor(room / 4),
  };
}

async function toStep({ agent, signal }: StepRequest, { parts: returned, cutOff, usage }: Answer): Promise<Step> {
  const parts = storableParts(returned);
  const callParts = parts.filter((part) => part.type === "tool_call");
  if (cutOff && callParts.length === 0) {
    if (cutOff === "error") throw new ModelError("transient", "The model stopped with an error");
    if (!parts.some((part) => part.type === "text")) {
      const cause = cutOff === "length" ? "its output limit (maxOutputTokens)" : "its content filter";
      throw new ModelError("permanent", `The model was stopped by ${cause} before it answered`, {
        refusedContent: cutOff === "content-filter",
      });
    }
  }
  const calls =
    callParts.length === 0 ? [] : await Promise.all(callParts.map((call) => planCall(agent, call, cutOff, signal)));
  return { kind: "step", parts, calls, usage };
}

function instructionsTooLong({ fixedTokens }: Agent, limit: string): ModelError {
  return new ModelError(
    "permanent",
    `The instructions and tools (about ${fixedTokens} tokens) leave no room for the conversation in ${limit}: shorten them or use a larger window`,
  );
}
