import { type Bridge, DeliveryError, type DeliveryPolicy } from "../core/bridge.js";
import { loggable } from "../core/log.js";

export const hourMs = 3_600_000;

const defaultPolicy: DeliveryPolicy = {
  concurrency: 32,
  timeoutMs: 15_000,
  firstDelayMs: 1000,
  maxDelayMs: hourMs,
  giveUpAfterMs: 72 * hourMs,
  settleMs: 5000,
};

export function policyOf({ policy = {} }: Bridge): DeliveryPolicy {
  return { ...defaultPolicy, ...Object.fromEntries(Object.entries(policy).filter(([, value]) => value !== undefined)) };
}

/** Only a DeliveryError's message is kept: another's could hold a secret or quote a conversation. */
export function asDeliveryError(error: unknown): DeliveryError {
  if (error instanceof DeliveryError) return error;
  let cause = error;
  for (let depth = 0; depth < 4 && cause instanceof Error && cause.cause; depth++) cause = cause.cause;
  if (cause instanceof Error && cause.name === "TimeoutError") return new DeliveryError("unknown", "no answer in time");
  const { error: kind, code } = loggable(cause);
  return new DeliveryError("unknown", `sending failed: ${typeof code === "string" ? code : kind}`);
}

/** The jitter spreads out the deliveries that one outage failed together. */
export function retryDelayMs(policy: DeliveryPolicy, failures: number, { retryAfterMs }: DeliveryError): number {
  if (retryAfterMs && retryAfterMs > 0) return Math.min(retryAfterMs, 24 * hourMs);
  return Math.min(policy.firstDelayMs * 2 ** failures, policy.maxDelayMs) * (1 + Math.random() / 4);
}
