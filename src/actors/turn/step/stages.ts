import { readAnswer } from "../../../agents/answer.js";
import { buildPrompt } from "../../../agents/prompt.js";
import { checkedRoom, fixedTokens } from "../../../agents/room.js";
import { describeTools } from "../../../agents/tool.js";
import { heapBytes } from "../../../core/heap-bytes.js";
import { countTokens } from "../../../core/usage.js";
import type { TurnChange } from "../../../db/turns.js";
import type { ModelCaller } from "../model-call.js";
import { shortOfMemory } from "../output-meter.js";
import type { Histories } from "./history-cache.js";
import type { Step } from "./step.js";

export interface StepServices {
  histories: Histories;
  callModel: ModelCaller;
}

/** Four characters of two bytes, in a request's text and again in the bytes that are sent. */
const bytesPerToken = 16;

/** The core's part of each stage of a step, in order. The capabilities' hooks of the same name follow each. */
export const stages = {
  async loadHistory(step, { histories }) {
    step.entries = await histories.of(step);
    const held = step.entries.length;
    step.laterPages = held < step.turn.lastSeq ? histories.pagesAfter(held, step) : undefined;
  },

  prepare(step) {
    const { model, tools, definition } = step.agent;
    step.model = model;
    step.tools = tools;
    step.instructions = definition.instructions;
    step.maxRoom = Number.POSITIVE_INFINITY;
    // Even under `final`, nobody can know that text will be forwarded until the step has ended without a call.
    step.isTentative = definition.forward !== "all";
  },

  buildPrompt(step) {
    const { agent, entries, turn } = step;
    const room = Math.min(checkedRoom(step), step.maxRoom);
    step.prompt = buildPrompt({ agentName: agent.name, entries, turnId: turn.turnId, room });
  },

  async callModel(step, { callModel }) {
    const { context, signal, model, instructions, prompt } = step;
    const { maxOutputTokens, temperature } = step.agent.definition;
    const request = {
      context,
      signal,
      instructions,
      messages: prompt.messages,
      ...(prompt.memories && { memories: prompt.memories }),
      tools: describeTools(step.tools).descriptions,
      onText: undefined,
      readBlob: step.readBlob,
      maxOutputTokens,
      temperature,
      maxFileTokens: Math.floor(prompt.room / 4),
    };
    // Those of an earlier call, such as a summary's, are gone.
    step.memory.holdIfFree("files", 0);
    await step.memory.hold("prompt", (prompt.tokens + fixedTokens(step)) * bytesPerToken, signal);
    const startedAt = performance.now();
    step.response = await callModel({ scope: step, model, purpose: "step", request, isPublic: !step.isTentative });
    step.modelMs = Math.round(performance.now() - startedAt);
  },

  async readAnswer(step) {
    step.answer = await readAnswer(step.response, step);
    // Until it is stored, it is also held as the text of a statement.
    if (!step.memory.holdOrRefuse("answer", 3 * heapBytes(step.answer.parts))) throw shortOfMemory();
  },

  /** The core accepts every answer. A hook here is the last to see one before it is stored and its calls run. */
  review() {},

  /** Says what to store. `TurnRun` sends all of it to `turns_commit`, which stores it in one transaction. */
  commit(step) {
    if (step.changes.length === 0) step.changes = [stepChange(step)];
  },
} satisfies Record<string, (step: Step, services: StepServices) => void | Promise<void>>;

export type StageName = keyof typeof stages;

/** Nothing, to go on; changes to store, which before `commit` take the answer's place; or "again", to start over. */
export type HookResult = undefined | TurnChange[] | "again";

// biome-ignore lint/suspicious/noConfusingVoidType: a hook that only changes the step has no return statement
export type StepHook = (step: Step) => HookResult | void | Promise<HookResult | void>;

export type StepChange = Extract<TurnChange, { kind: "step" }>;

export function stepChange({ agent, turn, answer: { parts, calls }, response, modelMs }: Step): StepChange {
  const { forward } = agent.definition;
  const { inputTokens, outputTokens } = countTokens(response.usage);
  const isCounted = inputTokens + outputTokens > 0;
  return {
    kind: "step",
    number: turn.steps + 1,
    body: parts.length > 0 ? { parts } : undefined,
    calls,
    trace: {
      sawSeq: turn.lastSeq,
      ms: modelMs,
      inputTokens: isCounted ? inputTokens : undefined,
      outputTokens: isCounted ? outputTokens : undefined,
      // Egress may run in a worker that has other settings for this agent, or none.
      forward: calls.length > 0 || forward === "held" || forward === "none" ? forward : undefined,
    },
  };
}
