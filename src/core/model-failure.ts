import { clip } from "./clip.js";
import { ModelError } from "./errors.js";

const overflowWords = [
  /(prompt|input) is too long|context[ _](length|window|size|limit)/i,
  /input token count.{0,100}exceeds|maximum prompt length|request_too_large/i,
];
const spentQuotaWords = /insufficient_quota|(spend|spending|usage) limit|credit balance/i;
const refusalTypes = /^(invalid_request|authentication|permission|not_found|billing)_error$/;
const longestWaitMs = 3_600_000;

/** Sorts whatever a model call threw by what can cure it. What gives no clue is worth another try. */
export function toModelError(error: unknown): ModelError {
  if (error instanceof ModelError) return error;
  const fields = fieldsOf(error);
  const status = statusOf(error);
  const said = typeof fields.message === "string" ? fields.message : typeof error === "string" ? error : "";
  const clues = [said, fields.code, fields.type, fields.responseBody]
    .filter((clue) => typeof clue === "string")
    .join(" ");
  const message = `The model call failed${status ? ` with HTTP ${status}` : ""}: ${oneLine(said) || "no reason given"}`;

  if (spentQuotaWords.test(clues)) return new ModelError("permanent", message, { cause: error });
  if (status === 413 || (status !== 429 && overflowWords.some((words) => words.test(clues))))
    return new ModelError("overflow", message, { cause: error });
  const isRefusal = status
    ? status >= 400 && status < 500 && ![408, 409, 429].includes(status)
    : fields.isRetryable === false || refusalTypes.test(String(fields.type));
  const refusedContent = status ? [400, 415, 422].includes(status) : fields.type === "invalid_request_error";
  if (isRefusal) return new ModelError("permanent", message, { cause: error, refusedContent });
  return new ModelError("transient", message, {
    cause: error,
    retryAfterMs: retryAfterMs(fields.responseHeaders ?? fields.headers),
  });
}

/** The HTTP status of an error, under the names that SDKs give it. */
export function statusOf(error: unknown): number | undefined {
  const { statusCode, status, code } = fieldsOf(error);
  return [statusCode, status, code].find(
    (value): value is number => typeof value === "number" && value >= 200 && value < 600,
  );
}

function retryAfterMs(headers: unknown): number | undefined {
  const header = (name: string) =>
    String((headers instanceof Headers ? headers.get(name) : fieldsOf(headers)[name]) ?? "");
  const after = header("retry-after");
  const waits = [
    Number.parseFloat(header("retry-after-ms")),
    Number(after || Number.NaN) * 1000,
    Date.parse(after) - Date.now(),
  ];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.min(Math.max(0, Math.ceil(wait)), longestWaitMs);
}

/** Providers quote a rejected key, and this text ends up in `yoke.turns`. */
function oneLine(text: string): string {
  const withoutKeys = text.replace(/\b(sk-|Bearer )[\w*.-]+/g, "[redacted]").replace(/\/\/[^/\s@]+@/g, "//[redacted]@");
  return clip(withoutKeys.replace(/\s+/g, " ").trim(), 100);
}

function fieldsOf(value: unknown): Record<string, unknown> {
  return typeof value === "object" && value !== null ? (value as Record<string, unknown>) : {};
}
