import { withDeadline } from "../core/deadline.js";
import { ModelError } from "../core/errors.js";
import type { ModelRequest, ModelResponse, Usage } from "../core/model.js";
import { toModelError } from "../core/model-failure.js";
import type { Agent } from "./definition.js";

export type Answer = ModelResponse & { usage: Usage };

export const noUsage: Usage = Object.freeze({ inputTokens: 0, outputTokens: 0 });

/** One model call under the agent's deadline. Throws a ModelError, or the signal's reason. */
export async function callModel(agent: Agent, request: ModelRequest): Promise<Answer> {
  const ms = agent.definition.modelTimeoutMs;
  const expired = () => new ModelError("transient", `The model timed out after ${ms} ms (modelTimeoutMs)`);
  const { onText } = request;
  let isOver = false;
  try {
    const response = await withDeadline({ ms, signal: request.signal, expired }, async (signal) =>
      // A call that was given up on must not write into the draft of the next.
      agent.model({ ...request, signal, onText: onText && ((delta) => isOver || onText(delta)) }),
    );
    if (!Array.isArray(response?.parts))
      throw new ModelError("permanent", "The model function must return { parts: [...] }");
    const { parts, cutOff } = response;
    const usage = {
      inputTokens: tokens(response.usage?.inputTokens),
      outputTokens: tokens(response.usage?.outputTokens),
    };
    agent.onUsage?.(usage);
    return { parts, cutOff, usage };
  } catch (error) {
    request.signal.throwIfAborted();
    throw toModelError(error);
  } finally {
    isOver = true;
  }
}

/** Like `callModel`, but gives null when the prompt is longer than the model takes. */
export async function callUnlessOverflow(agent: Agent, request: ModelRequest): Promise<Answer | null> {
  try {
    return await callModel(agent, request);
  } catch (error) {
    if (error instanceof ModelError && error.kind === "overflow") return null;
    throw error;
  }
}

export function addUsage(a: Usage, b: Usage): Usage {
  return { inputTokens: a.inputTokens + b.inputTokens, outputTokens: a.outputTokens + b.outputTokens };
}

/** A model function can report anything, and the count is stored as an integer. */
function tokens(reported: unknown): number {
  return typeof reported === "number" && reported > 0 ? Math.min(Math.round(reported), 100_000_000) : 0;
}
