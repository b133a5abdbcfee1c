import type { LanguageModelV3, SharedV3ProviderOptions } from "@ai-sdk/provider";
import type { JsonObject, Part, PartInput } from "./body.js";
import type { Usage } from "./usage.js";

export type { Usage };

export interface InferenceMessage {
  role: "user" | "assistant" | "tool";
  /** Who spoke. No two speakers in one prompt share it. */
  author?: string;
  /** A short code for the speaker that outlasts a change of name and a compaction. */
  authorId?: string;
  /** When an input was sent, in ISO 8601 and UTC. */
  sentAt?: string;
  /** The sender's `metadata.timeZone` at that time, unchecked. */
  timeZone?: string;
  /** The message that an input replies to. */
  replyTo?: Quote;
  body: { parts: Part[] };
}

export interface Quote {
  /** At most 300 characters of it. */
  text: string;
  sentAt: string;
  /** The agent said it. */
  isOwn: boolean;
}

export interface ToolDescription {
  name: string;
  description: string;
  inputSchema: JsonObject;
  /** Set for a tool that a provider runs itself: its id in the AI SDK, and its settings. */
  provider?: { id: `${string}.${string}`; args: Record<string, unknown> };
}

export interface BlobContent {
  mimeType: string;
  sizeBytes: number;
  filename: string | null;
  width: number | null;
  height: number | null;
  /** The file as it was uploaded. */
  bytes(): Promise<Uint8Array>;
  /** The file in a form that models take. The work is done once, and its result is kept. */
  converted(): Promise<ConvertedBlob>;
}

/** A picture has `file`, a document has `text`, and a PDF may have both. */
export interface ConvertedBlob {
  /** A JPEG, a PNG or a PDF. */
  file?: { mediaType: string; sizeBytes: number; bytes(): Promise<Uint8Array> };
  text?: string;
  /** Why the file could not be read, such as "it is locked with a password". */
  note?: string;
}

/** A conversation or a person, as the app knows it. */
export interface Identity {
  id: string;
  key: string | null;
  metadata: JsonObject;
}

/** Whom a turn serves. */
export interface TurnContext {
  tenantId: string;
  turnId: string;
  /** The agent's name. */
  agent: string;
  /** The forum. */
  conversation: Identity;
  /** The person who wrote all the input that the turn answers. Null if there is no one such person. */
  requester: Identity | null;
}

export interface ModelRequest {
  context: TurnContext;
  instructions: string;
  /** In an order that providers accept. Shared between calls, so never change them. */
  messages: readonly InferenceMessage[];
  tools: readonly ToolDescription[];
  signal: AbortSignal;
  /** Absent for a step of a turn. A `probe` only tests how the model takes a request, and its answer is discarded. */
  purpose?: "summary" | "probe";
  maxOutputTokens?: number;
  temperature?: number;
  providerOptions?: SharedV3ProviderOptions;
  /** How much of one attached text file the window has room for. */
  maxFileTokens?: number;
  /** Takes the answer's text as it is written, for viewers' drafts. */
  onText?: (delta: string) => void;
  /** Takes back all that `onText` was given. What it is given next starts a new draft. */
  onRetract?: () => void;
  /** Counts each piece that a provider sends, against the limit on what a model writes. A function's `onText` does. */
  onOutput?: (characters: number) => void;
  /** Awaited before each request that a call leads to, since quirks can send several. Yoke calls it for a function. */
  beforeRequest?: (request: ModelRequest) => Promise<void>;
  /** Awaited after each of those requests that reported tokens. Yoke calls it for a function. */
  onUsage?: (usage: Partial<Usage>, request: ModelRequest) => Promise<void>;
  /** Looks up a media part's blob; null when it is gone. */
  readBlob?: (blobId: string) => Promise<BlobContent | null>;
}

export interface ModelResponse {
  parts: PartInput[];
  usage?: Partial<Usage>;
  /** Why the model stopped, when it did not simply finish. Tools do not run after such a stop. */
  cutOff?: "length" | "content-filter" | "error" | "unknown";
}

export interface ModelFunction {
  (request: ModelRequest): Promise<ModelResponse>;
  /** Its name in `yoke.usage` and in `prices`. Default: "function". */
  modelId?: string;
}

export interface Model {
  /** `provider:model`, `demo`, or a function's `modelId`. */
  name: string;
  /** Tells this model, at its address and under its key, from every other. It holds no secret. */
  identity: string;
  /** Stands for `identity` under `modelLimits`, which objects or functions of one name share between agents. */
  limitedAs?: string;
  /** The model to use while this one is down or limited. */
  fallBack?: Model;
  /** False for `demo` and for a model function. */
  isProvider: boolean;
  call: ModelFunction;
}

/** `demo`, `provider:model`, an AI SDK model or a function. */
export type ModelChoice = string | LanguageModelV3 | ModelFunction;

/** A model, or a list in which each is the fall-back of the one before it. */
export type ModelSetting = ModelChoice | readonly ModelChoice[];

/** `apiKey` stands in for the environment's, and suits only a `provider:model`. */
export type ModelResolver = (model: ModelChoice, apiKey?: string) => Model;
