import type { LanguageModelV3StreamPart, SharedV3ProviderMetadata } from "@ai-sdk/provider";
import type { Part } from "../core/body.js";
import { parseJson } from "../core/json.js";
import type { ModelRequest } from "../core/model.js";
import { runOf } from "./provider-runs.js";
import type { Replay } from "./replay.js";
import { Revision } from "./revision.js";

/** A part while it streams in. For a call, `text` is its input. */
interface StreamedPart {
  type: "text" | "reasoning" | "tool_call" | "leaked" | "run";
  id: string;
  text: string;
  toolName?: string;
  isComplete?: boolean;
  metadata?: SharedV3ProviderMetadata;
}

type Viewer = Pick<ModelRequest, "onText" | "onRetract">;

/** Puts the parts of an answer together from a provider's stream, and shows a viewer its text meanwhile. */
export class AnswerParts {
  readonly #streamed: StreamedPart[] = [];
  readonly #viewer: Viewer;

  constructor(viewer: Viewer = {}) {
    this.#viewer = viewer;
  }

  add(event: LanguageModelV3StreamPart): void {
    switch (event.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end": {
        const part = this.#open(event.type.startsWith("text") ? "text" : "reasoning", event.id, event.providerMetadata);
        if ("delta" in event) part.text += event.delta;
        if (event.type === "text-delta" && event.delta) this.#viewer.onText?.(event.delta);
        part.isComplete = event.type.endsWith("-end");
        break;
      }
      case "tool-input-start":
        if (!event.providerExecuted) this.#open("tool_call", event.id).toolName = event.toolName;
        break;
      case "tool-input-delta": {
        const call = this.#find("tool_call", event.id);
        if (call) call.text += event.delta;
        break;
      }
      case "tool-call": {
        const { toolCallId, toolName, input, providerExecuted, providerMetadata } = event;
        const whole = providerExecuted ? { type: "run", text: runOf(event) } : { toolName, text: input };
        Object.assign(this.#open("tool_call", toolCallId, providerMetadata), whole, { isComplete: true });
        break;
      }
      case "tool-result":
        if (!event.preliminary) this.#streamed.push({ type: "run", id: event.toolCallId, text: runOf(event) });
        break;
      case "raw":
        if (event.rawValue instanceof Revision) this.#revise(event.rawValue);
    }
  }

  partsFrom(provider: string): Part[] {
    return this.#streamed.map((part) => toPart(part, provider));
  }

  #revise({ text, reasoning }: Revision): void {
    const at = this.#streamed.findLastIndex(({ type }) => type === "text");
    const part = this.#streamed[at] as StreamedPart;
    const before = part.text;
    part.text = text;
    if (reasoning) this.#streamed.splice(at, 0, { type: "leaked", id: part.id, text: reasoning });
    if (text === before) return;
    this.#viewer.onRetract?.();
    for (const { type, text } of this.#streamed) if (type === "text" && text) this.#viewer.onText?.(text);
  }

  #find(type: StreamedPart["type"], id: string): StreamedPart | undefined {
    return this.#streamed.findLast((open) => open.type === type && open.id === id && !open.isComplete);
  }

  #open(type: StreamedPart["type"], id: string, metadata?: SharedV3ProviderMetadata): StreamedPart {
    let part = this.#find(type, id);
    if (!part) {
      part = { type, id, text: "" };
      this.#streamed.push(part);
    }
    for (const [name, fields] of Object.entries(metadata ?? {})) {
      part.metadata = { ...part.metadata, [name]: { ...part.metadata?.[name], ...fields } };
    }
    return part;
  }
}

function toPart({ type, id, text, toolName = "", metadata }: StreamedPart, provider: string): Part {
  // It came as text, so it is not the provider's to get back as reasoning.
  if (type === "leaked") return { type: "reasoning", text };
  if (type === "run") return { type: "reasoning", text, providerData: { provider, isRun: true } };
  const providerData: Replay = { provider, ...(metadata && { metadata: JSON.stringify(metadata) }) };
  if (type === "text") return { type, text, format: "markdown", ...(metadata && { providerData }) };
  if (type === "reasoning") return { type, text, providerData };
  const input = parseObject(text);
  return {
    type,
    toolCallId: id,
    name: toolName,
    input: input ?? text,
    providerData: input ? { ...providerData, input: text } : providerData,
  };
}

function parseObject(text: string): Record<string, never> | undefined {
  try {
    return text.trimStart().startsWith("{") ? parseJson(text) : undefined;
  } catch {
    return undefined;
  }
}
