import type { ModelCall, ModelCaller } from "../../actors/turn/model-call.js";
import { partTokens, textPart } from "../../agents/prompt-passage.js";
import type { Part } from "../../core/body.js";
import { estimateTokens } from "../../core/clip.js";
import { ModelError } from "../../core/errors.js";
import type { InferenceMessage, ModelRequest, ModelResponse } from "../../core/model.js";

/** No window is smaller than this. */
export const smallestWindow = 250;

/** Sends a variant of a call, only to see how the provider takes it. */
export function probe(call: ModelCall, next: ModelCaller, changes: Partial<ModelRequest>): Promise<ModelResponse> {
  const unseen = { purpose: "probe", maxOutputTokens: 16, onText: undefined, onRetract: undefined } as const;
  // Memories have their places among the call's own messages.
  const isSameTalk = !changes.messages || changes.messages[0] === call.request.messages[0];
  const request = { ...call.request, ...unseen, ...(!isSameTalk && { memories: undefined }), ...changes };
  return next({ ...call, purpose: "probe", isPublic: false, request });
}

export function saying(role: InferenceMessage["role"], ...parts: (Part | string)[]): InferenceMessage {
  return { role, body: { parts: parts.map((part) => (typeof part === "string" ? textPart(part) : part)) } };
}

const sizes = new WeakMap<InferenceMessage, number>();

/** An estimate that leaves out what a server may not read: tools, reasoning and pictures. */
export function tokensOf({ instructions, messages }: ModelRequest): number {
  return messages.reduce((sum, message) => sum + sizeOf(message), estimateTokens(instructions));
}

function sizeOf(message: InferenceMessage): number {
  let size = sizes.get(message);
  if (size === undefined) {
    const framing = message.author === undefined ? 4 : 24;
    size = message.body.parts.filter(isSurelyRead).reduce((sum, part) => sum + partTokens(part), framing);
    sizes.set(message, size);
  }
  return size;
}

function isSurelyRead(part: Part): boolean {
  return "blobId" in part ? "textTokens" in part : part.type !== "reasoning";
}

export function isRateLimit({ outage }: ModelError): boolean {
  return outage?.kind === "rateLimit";
}

/** Whether a provider may have said this of a prompt that is too long. Local servers also say it with a 500. */
export function mayMeanTooLong(error: unknown): error is ModelError {
  if (!(error instanceof ModelError)) return false;
  if (error.kind !== "transient") return error.kind === "overflow" || error.refusedContent;
  return isRateLimit(error) || (error.outage?.kind === "down" && error.outage.isServerFault === true);
}
