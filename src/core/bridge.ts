import type { Upload } from "./blobs.js";
import type { JsonObject, Part, PartInput } from "./body.js";
import type { Log } from "./log.js";
import type { BlobRecord, Relation } from "./records.js";

/** A filter that is left out matches everything, except that monologues must be asked for. */
export interface StreamFilters {
  types?: string[];
  tenantId?: string;
  /** Needs `tenantId`. */
  conversationId?: string;
  includeMonologues?: boolean;
}

/** One event on its way to one bridge. */
export interface Delivery {
  /** The same for every attempt. */
  id: string;
  tenantId: string;
  conversationId: string;
  /** The platform's thread that this forum was opened for, if any. */
  thread: string | null;
  event: { id: string; type: string; payload: JsonObject; createdAt: string };
  /** The message that the event is about, as it is now. */
  message: {
    id: string;
    seq: number;
    type: string;
    branchId: string | null;
    turnId: string | null;
    erased: boolean;
    parts: Part[];
    author: { id: string; key: string | null; name: string | null; isAgent: boolean } | null;
    relations: Relation[];
  } | null;
}

export interface Piece {
  delivery: Delivery;
  index: number;
  content: string;
  /** Aborts when the time is up, or the worker stops. */
  signal: AbortSignal;
}

export interface Receipt {
  /** The platform's id for the post, so that its reactions and its deletion reach the message. */
  externalId?: string;
}

/** `permanent` fails the delivery. The others are retried, and `unknown` says that the piece may have arrived. */
export class DeliveryError extends Error {
  override readonly name = "DeliveryError";
  readonly kind: "permanent" | "transient" | "unknown";
  readonly retryAfterMs: number | undefined;

  /** The message is stored and logged, so it must hold no secret and no conversation text. */
  constructor(kind: DeliveryError["kind"], message: string, options?: { retryAfterMs?: number }) {
    super(message);
    this.kind = kind;
    this.retryAfterMs = options?.retryAfterMs;
  }
}

export interface DeliveryPolicy {
  /** How many conversations one worker sends for at once. */
  concurrency: number;
  /** For one call of `send` or `find`. */
  timeoutMs: number;
  /** The wait after a first failure. It doubles with each further one, up to `maxDelayMs`. */
  firstDelayMs: number;
  maxDelayMs: number;
  /** A delivery that is this old fails for good at its next failure. */
  giveUpAfterMs: number;
  /** How long after an unknown outcome a piece that `find` does not see may still appear. */
  settleMs: number;
}

interface Occurrence {
  /** The platform's id for the message that is new, or that is changed. */
  id: string;
  /** When it happened, by the platform's clock and in any unit. */
  at: number;
}

interface Speaker {
  user: string;
  userName?: string;
}

export interface PlatformMessage extends Occurrence, Speaker {
  parts: PartInput[];
}

/**
 * What happened on a chat platform. A message that names an `agent` opens a forum if its thread has none, and its
 * `history` then goes in first, as context. `direct` says that nobody but its one user can read the thread.
 */
export type PlatformEvent =
  | (PlatformMessage & {
      kind: "message";
      thread: string;
      agent?: string;
      direct?: boolean;
      history?: PlatformMessage[];
    })
  | (Occurrence & { kind: "edit"; parts: PartInput[] })
  | (Occurrence & { kind: "deletion" })
  | (Occurrence & Speaker & { kind: "reaction"; name: string; removed?: boolean });

export interface BridgeLookup {
  conversationId: string | null;
  messageId: string | null;
}

/** What Yoke offers a bridge's inbound side. */
export interface BridgeHost {
  log: Log;
  /** Resolves once the event is committed, which is when to acknowledge it. */
  receive(tenantId: string, event: PlatformEvent): Promise<void>;
  lookup(tenantId: string, thread: string, id?: string): Promise<BridgeLookup>;
  storeFile(upload: Upload): Promise<BlobRecord>;
}

export interface Bridge {
  /** What it is sent: matching events, or `replies`, which are agents' messages in the forums that it opened. */
  subscription: StreamFilters | "replies";
  policy?: Partial<DeliveryPolicy>;
  /** The pieces to send, in order; none to skip the delivery. The same delivery must always give the same pieces. */
  render(delivery: Delivery): string[] | Promise<string[]>;
  /** Anything thrown but a DeliveryError counts as an unknown outcome. */
  send(piece: Piece): Promise<Receipt>;
  /** Looks for a piece whose outcome is unknown. Without this, such a piece is sent again. */
  find?(piece: Piece): Promise<Receipt | null>;
  /** Answers POST /bridges/NAME on the HTTP server. It must authenticate the request itself. */
  handle?(request: Request, host: BridgeHost): Promise<Response>;
  /** Runs in each worker until the signal aborts, for a platform that pushes events over a connection. */
  listen?(host: BridgeHost, signal: AbortSignal): Promise<void>;
}
