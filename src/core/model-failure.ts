import { clip } from "./clip.js";
import { ModelError, type Outage } from "./errors.js";
import { fieldsOf } from "./fields.js";

const spentQuotaWords = /insufficient_quota|(spend|spending|usage) limit|credit balance/i;
const badKeyWords = /api[ _]key[ _](not valid|invalid|expired)|(invalid|incorrect)[ _]api[ _]key/i;
const flaggedWords = /moderat|flagged|guardrail|content[ _](filter|policy)/i;
const troubleTypes = /^(overloaded|api|server|timeout)_error$/;
const networkCodes =
  /^(E(CONN\w+|NOTFOUND|AI_AGAIN|TIMEDOUT|PIPE|(HOST|NET)(UNREACH|DOWN))|UND_ERR_\w*(SOCKET|TIMEOUT))$/;
const refusalTypes = /^(invalid_request|not_found)_error$/;
const longestWaitMs = 3_600_000;

/**
 * Sorts whatever a model call threw by what can cure it. What gives no clue is an outage if it comes from a provider.
 * From a model function it is more likely a fault in that code, which is worth only a few more tries.
 */
export function toModelError(error: unknown, { isProvider = true } = {}): ModelError {
  if (error instanceof ModelError) return error;
  const fields = fieldsOf(error);
  const status = statusOf(error);
  const said = typeof fields.message === "string" ? fields.message : typeof error === "string" ? error : "";
  const body = typeof fields.responseBody === "string" ? fields.responseBody : "";
  // The rest of a body may echo the conversation, in which anyone can write of a credit balance.
  const codes = body.match(/"(?:code|type|reason)":\s*"\w+"/g) ?? [];
  const clues = [said, fields.code, fields.type, ...codes].filter((clue) => typeof clue === "string").join(" ");
  const message = `The model call failed${status ? ` with HTTP ${status}` : ""}: ${oneLine(said) || "no reason given"}`;

  const isServerFault = status ? status === 500 : !isNetworkFault(error) && !/overloaded|timeout/i.test(clues);
  const transient = (kind: Outage["kind"] | undefined) =>
    new ModelError("transient", message, {
      cause: error,
      outage: kind && { kind, status, isServerFault },
      retryAfterMs: retryAfterMs(fields.responseHeaders ?? fields.headers, said + body),
    });

  if (status === 402 || fields.type === "billing_error" || spentQuotaWords.test(clues)) return transient("quota");
  if (isRefusedKey(status, fields.type, clues, body)) return transient("key");
  if (status === 413) return new ModelError("overflow", message, { cause: error });
  const isRefusal = status
    ? status >= 400 && status < 500 && ![408, 409, 429].includes(status)
    : fields.isRetryable === false || refusalTypes.test(String(fields.type));
  const refusedContent = status ? [400, 415, 422].includes(status) : fields.type === "invalid_request_error";
  if (isRefusal) return new ModelError("permanent", message, { cause: error, refusedContent });
  if (status === 429 || /^rate_limit/.test(String(fields.type)) || fields.code === "rate_limit_exceeded")
    return transient("rateLimit");
  const isServiceFault = status || fields.isRetryable === true || troubleTypes.test(String(fields.type));
  return transient(isProvider || isServiceFault || isNetworkFault(error) ? "down" : undefined);
}

/** Google answers 400 to a wrong key, and OpenRouter 403 to a post that its moderation has flagged. */
function isRefusedKey(status: number | undefined, type: unknown, clues: string, body: string): boolean {
  if (status === undefined) return type === "authentication_error" || type === "permission_error";
  if (status === 403) return !flaggedWords.test(clues + body);
  return status === 401 || (status === 400 && badKeyWords.test(clues));
}

/** `fetch` and the providers' SDKs wrap the socket's error in their own. */
function isNetworkFault(error: unknown, depth = 0): boolean {
  const { code, name, message, cause } = fieldsOf(error);
  if (networkCodes.test(String(code)) || name === "TimeoutError" || message === "fetch failed") return true;
  if (error instanceof Error && error.constructor.name.startsWith("APIConnection")) return true;
  return cause !== undefined && depth < 4 && isNetworkFault(cause, depth + 1);
}

/** The HTTP status of an error, under the names that SDKs give it. */
export function statusOf(error: unknown): number | undefined {
  const { statusCode, status, code } = fieldsOf(error);
  return [statusCode, status, code].find(
    (value): value is number => typeof value === "number" && value >= 200 && value < 600,
  );
}

function retryAfterMs(headers: unknown, body: string): number | undefined {
  const header = (name: string) =>
    String((headers instanceof Headers ? headers.get(name) : fieldsOf(headers)[name]) ?? "");
  const after = header("retry-after");
  const waits = [
    Number.parseFloat(header("retry-after-ms")),
    Number(after || Number.NaN) * 1000,
    Date.parse(after) - Date.now(),
    // Google sends no header.
    Number(/"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1]) * 1000,
  ];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.min(Math.max(0, Math.ceil(wait)), longestWaitMs);
}

/** Providers quote a rejected key, and this text ends up in `yoke.turns`. */
function oneLine(text: string): string {
  const withoutKeys = text.replace(/\b(sk-|Bearer )[\w*.-]+/g, "[redacted]").replace(/\/\/[^/\s@]+@/g, "//[redacted]@");
  return clip(withoutKeys.replace(/\s+/g, " ").trim(), 100);
}
