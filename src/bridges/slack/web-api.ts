import {
  type Logger,
  LogLevel,
  WebAPIHTTPError,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  type WebClientOptions,
} from "@slack/web-api";
import { DeliveryError } from "../../core/bridge.js";
import { asDeliveryError } from "../policy.js";

const ignore = (): void => {};

/** The SDKs' own log lines quote requests and events. */
export const silentLogger: Logger = {
  ...{ debug: ignore, info: ignore, warn: ignore, error: ignore, setLevel: ignore, setName: ignore },
  getLevel: () => LogLevel.ERROR,
};

/** Left to itself, the SDK would send a post again after an unknown outcome, and wait for an answer for ever. */
export function clientOptions(apiUrl: string, signal?: AbortSignal): WebClientOptions {
  return {
    slackApiUrl: apiUrl,
    logger: silentLogger,
    retryConfig: { retries: 0 },
    rejectRateLimitedCalls: true,
    fetch: (url, init) => fetch(url, { ...init, signal: signal ?? AbortSignal.timeout(10_000) } as RequestInit),
  };
}

const notDone = new Set([
  "ratelimited",
  "rate_limited",
  "service_unavailable",
  "team_added_to_org",
  "org_login_required",
]);
const maybeDone = new Set(["internal_error", "fatal_error", "request_timeout"]);

export function classify(error: unknown): DeliveryError {
  if (error instanceof WebAPIRateLimitedError) {
    return new DeliveryError("transient", "Slack answered 429", { retryAfterMs: error.retryAfter * 1000 });
  }
  if (error instanceof WebAPIHTTPError) return new DeliveryError("unknown", `Slack answered ${error.statusCode}`);
  if (!(error instanceof WebAPIPlatformError)) return asDeliveryError(error);
  // The SDK reports a body that is not JSON, such as a proxy's page, as Slack's error code.
  const code = error.data.error;
  if (!/^\w{1,80}$/.test(code ?? "")) return new DeliveryError("unknown", "Slack's answer could not be read");
  const kind = notDone.has(code) ? "transient" : maybeDone.has(code) ? "unknown" : "permanent";
  return new DeliveryError(kind, `Slack answered ${code}`);
}
