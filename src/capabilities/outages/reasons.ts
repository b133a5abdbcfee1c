import type { Outage } from "../../core/errors.js";

const causes: Record<Outage["kind"], string> = {
  down: "it is failing, or cannot be reached",
  rateLimit: "it is limiting requests",
  key: "it refuses the key",
  quota: "the quota is spent",
};

export const silence = "it takes requests, and sends nothing";

/** In Yoke's own words, since other tenants' turns will show it, and a provider's could quote a conversation. */
export function causeOf({ kind, status }: Outage): string {
  return `${causes[kind]}${status && status >= 400 ? ` (HTTP ${status})` : ""}`;
}

/** What `gate_enter` names as its reason to turn a call away. */
export function describeHindrance(
  model: string,
  hindrance: string,
  cause: string | null,
): { reason: string; isOutage: boolean } {
  const waiting = (why: string | null, isOutage: boolean) => ({ reason: `Waiting for ${model}: ${why}`, isOutage });
  // Until a call times out, a silent model may only be slow.
  if (hindrance === "down") return waiting(cause, cause !== silence);
  if (hindrance === "rateLimit") return waiting(causeOf({ kind: "rateLimit", status: 429 }), true);
  if (hindrance === "recovery") return waiting("it is back, and the waiting turns are let in by degrees", false);
  return waiting(`it is at its limit (modelLimits: ${hindrance})`, false);
}
