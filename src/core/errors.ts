import type { Usage } from "./usage.js";

/** The SQLSTATEs that Yoke's functions raise, with the name and HTTP status of each. */
export const errorCodes = {
  YK400: { kind: "invalid", status: 400 },
  YK403: { kind: "forbidden", status: 403 },
  YK404: { kind: "not_found", status: 404 },
  YK409: { kind: "conflict", status: 409 },
  YK413: { kind: "too_large", status: 413 },
} as const;

export type ErrorCode = keyof typeof errorCodes;

export function isErrorCode(code: unknown): code is ErrorCode {
  return typeof code === "string" && Object.hasOwn(errorCodes, code);
}

/** A call that Yoke refused. Nothing was written. */
export class YokeError extends Error {
  override readonly name = "YokeError";
  readonly code: ErrorCode;
  readonly kind: (typeof errorCodes)[ErrorCode]["kind"];
  readonly status: (typeof errorCodes)[ErrorCode]["status"];

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
    this.kind = errorCodes[code].kind;
    this.status = errorCodes[code].status;
  }
}

/** A fault in configuration or environment. Its message is one line that names the cause and the fix. */
export class SetupError extends Error {
  override readonly name = "SetupError";
}

/** A failure that is the provider's or the account's, and passes or can be mended while a turn waits. */
export interface Outage {
  kind: "down" | "rateLimit" | "key" | "quota";
  /** The HTTP status, if there was one. */
  status?: number;
  /** The server took the request and reported a fault of its own, which that request may have caused. */
  isServerFault?: boolean;
}

/** A failed model call: `transient` is retried, `overflow` triggers compaction, `permanent` fails the turn. */
export class ModelError extends Error {
  override readonly name = "ModelError";
  readonly kind: "transient" | "overflow" | "permanent";
  /** With one, a `transient` error is waited out for `retryForMs`. Without, it gets a few more tries. */
  readonly outage: Outage | undefined;
  readonly retryAfterMs: number | undefined;
  /** The provider may have objected to something that the prompt says. */
  readonly refusedContent: boolean;
  /** What the call used before it failed, if the provider said. */
  readonly usage: Partial<Usage> | undefined;

  constructor(
    kind: ModelError["kind"],
    message: string,
    options?: ErrorOptions & Partial<Pick<ModelError, "outage" | "retryAfterMs" | "refusedContent" | "usage">>,
  ) {
    super(message, options);
    this.kind = kind;
    this.outage = kind === "transient" ? options?.outage : undefined;
    this.retryAfterMs = options?.retryAfterMs;
    this.refusedContent = options?.refusedContent ?? false;
    this.usage = options?.usage;
  }
}

/** One of the errors by which JavaScript reports a mistake in a program. Trying again will not help. */
export function isBug(error: unknown): boolean {
  return [TypeError, RangeError, ReferenceError, SyntaxError].some((kind) => error instanceof kind);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
