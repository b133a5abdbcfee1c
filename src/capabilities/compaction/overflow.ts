import type { Step } from "../../actors/turn/step/step.js";
import { openingNote } from "../../agents/prompt.js";
import { fixedTokens, noRoom } from "../../agents/room.js";
import { describeTools } from "../../agents/tool.js";
import { ModelError } from "../../core/errors.js";
import type { ModelResponse } from "../../core/model.js";

/** Instructions shorter than this fit any model's window. */
const longInstructionTokens = 500;

export function isOverflow(error: unknown): boolean {
  return error instanceof ModelError && error.kind === "overflow";
}

/** Null when the prompt is longer than the model takes. */
export function unlessOverflow(response: Promise<ModelResponse>): Promise<ModelResponse | null> {
  return response.catch((error: unknown) => {
    if (isOverflow(error)) return null;
    throw error;
  });
}

/** Throws if the instructions and tools overflow by themselves, which no summary could cure. */
export async function checkPreambleFits(step: Step): Promise<void> {
  if (fixedTokens(step) <= Math.max(longInstructionTokens, step.prompt.tokens)) return;
  const probe = step.ask("probe", {
    purpose: "probe",
    instructions: step.instructions,
    messages: [openingNote.message],
    tools: describeTools(step.tools).descriptions,
    maxOutputTokens: 16,
  });
  if (!(await unlessOverflow(probe))) throw windowTooSmall(step);
}

export function windowTooSmall(step: Step): ModelError {
  return noRoom(step, "the model's context window");
}
