import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { Step } from "../../actors/turn/step/step.js";
import { textPart } from "../../agents/prompt-passage.js";
import { textOf } from "../../core/body.js";
import type { ModelResponse } from "../../core/model.js";
import { unlessOverflow } from "./overflow.js";

/**
 * The outcomes of a turn's earlier tries. A history that is longer than the provider allows in a minute is interrupted
 * on every try, and would never be summarised if each began again.
 */
const outcomes = new LRUCache<string, { answer: ModelResponse | null }>({
  maxSize: 4_000_000,
  sizeCalculation: (outcome) => JSON.stringify(outcome).length + 100,
  ttl: 3_600_000,
});

/** Null when the request is longer than the model takes. */
export async function askForPiece(
  step: Step,
  instructions: string,
  transcript: string,
  maxOutputTokens: number | undefined,
): Promise<ModelResponse | null> {
  const { turnId, monologueId } = step.turn;
  const asked = [turnId, monologueId, step.model.identity, instructions, transcript, maxOutputTokens];
  const key = createHash("sha256").update(JSON.stringify(asked)).digest("base64");
  const known = step.model.isProvider ? outcomes.get(key) : undefined;
  if (known) return known.answer;

  const messages = [{ role: "user" as const, body: { parts: [textPart(transcript)] } }];
  const request = { purpose: "summary" as const, instructions, messages, tools: [], maxOutputTokens };
  const answer = await unlessOverflow(step.ask("summary", request));
  if (step.model.isProvider && (!answer || (!answer.cutOff && textOf(answer).trim()))) outcomes.set(key, { answer });
  return answer;
}
