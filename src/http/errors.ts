import type { Context } from "hono";
import { z } from "zod";
import { StorageError } from "../core/blobs.js";
import { errorCodes, YokeError } from "../core/errors.js";
import { type Log, loggable } from "../core/log.js";
import { isTransient } from "../db/faults.js";

/** The codes of the SQL functions, and those that only HTTP has. */
const httpCodes = {
  ...errorCodes,
  YK401: { kind: "unauthenticated", status: 401 },
  YK405: { kind: "method_not_allowed", status: 405 },
  YK416: { kind: "range_not_satisfiable", status: 416 },
  YK429: { kind: "too_many_requests", status: 429 },
  YK500: { kind: "internal", status: 500 },
  YK503: { kind: "unavailable", status: 503 },
} as const;

type HttpCode = keyof typeof httpCodes;

export const errorSchema = z.object({
  error: z.object({
    code: z.enum(Object.keys(httpCodes) as HttpCode[]),
    kind: z.enum(Object.values(httpCodes).map(({ kind }) => kind)),
    message: z.string(),
  }),
});

export type ErrorBody = z.output<typeof errorSchema>;

export class HttpError extends Error {
  override readonly name = "HttpError";
  readonly code: HttpCode;
  /** For a 429 or a 503. */
  readonly retryAfterSeconds: number | undefined;

  constructor(code: HttpCode, message: string, retryAfterSeconds?: number) {
    super(message);
    this.code = code;
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

/** The database, or a store, cannot answer just now. */
export function isOutage(error: unknown): boolean {
  return error instanceof StorageError || isTransient(error);
}

/** An outage or a share that is full, which a stream waits out. */
export function willPass(error: unknown): boolean {
  return error instanceof HttpError ? ["YK429", "YK503"].includes(error.code) : isOutage(error);
}

/** What a caller is told. The cause of anything but a refusal goes to the log alone. */
export function errorBody(error: unknown, log: Log): ErrorBody {
  const { code, message } = error instanceof YokeError || error instanceof HttpError ? error : fault(error, log);
  return { error: { code, kind: httpCodes[code].kind, message } };
}

function fault(error: unknown, log: Log): HttpError {
  log.error(loggable(error), "A request failed.");
  return isOutage(error)
    ? new HttpError("YK503", "the server cannot reach what it depends on: try again")
    : new HttpError("YK500", "the request failed, and the server's log says where");
}

export function errorResponse(context: Context, error: unknown, log: Log): Response {
  const body = errorBody(error, log);
  const { status } = httpCodes[body.error.code];
  if (status === 401) context.header("WWW-Authenticate", "Bearer");
  if (status === 429 || status === 503) {
    context.header("Retry-After", String((error instanceof HttpError && error.retryAfterSeconds) || 1));
  }
  return context.json(body, status);
}
