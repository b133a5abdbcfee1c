import { createHmac } from "node:crypto";
import { z } from "zod";
import { type Bridge, DeliveryError, type Piece, type Receipt } from "../../core/bridge.js";
import { filtersSchema, policySchema } from "../../core/bridge-settings.js";
import { SetupError } from "../../core/errors.js";
import { stringifyJson } from "../../core/json.js";
import { parseSettings } from "../../core/settings.js";

const secretHint = "must be whsec_ and then 24 to 64 bytes in base64: make one with `openssl rand -base64 32`";
const key = z
  .string(secretHint)
  .trim()
  .regex(/^whsec_[A-Za-z0-9+/]+={0,2}$/, secretHint)
  .transform((secret) => Buffer.from(secret.slice("whsec_".length), "base64"))
  .refine(({ length }) => length >= 24 && length <= 64, secretHint);

const optionsSchema = z.strictObject({
  ...filtersSchema.shape,
  /** Sends every tenant's events. Without it, `tenantId` is required. */
  allTenants: z.boolean().optional(),
  url: z
    .url({ protocol: /^https?$/, error: "must be an http or https URL", abort: true })
    .refine((url) => !new URL(url).username && !new URL(url).password, "must not hold a user name or password"),
  /** Each one signs every request, so that a receiver can change over from one to the next. */
  secrets: z.array(key).min(1),
  policy: policySchema.optional(),
});

export type WebhookOptions = z.input<typeof optionsSchema>;

/** Posts events to one endpoint, signed as the Standard Webhooks specification says. */
export function webhookBridge(options: WebhookOptions): Bridge {
  const { url, secrets, policy, allTenants, ...subscription } = parseSettings(
    optionsSchema,
    options,
    "Invalid webhook",
  );
  const fault = scopeFault(options);
  if (fault) throw new SetupError(`Invalid webhook: ${fault}`);
  return {
    subscription,
    policy: { firstDelayMs: 5000, ...policy },
    render: ({ event, tenantId, conversationId, message }) => [
      stringifyJson({
        type: event.type,
        timestamp: event.createdAt,
        data: {
          ...event.payload,
          eventId: event.id,
          tenantId,
          conversationId,
          ...(message && { messageId: message.id, message }),
        },
      }),
    ],
    send: (piece) => post(url, secrets, piece),
  };
}

/** Neither an omission nor an unset variable may open the endpoint to every tenant, or to every conversation. */
function scopeFault(options: WebhookOptions): string | undefined {
  if (options.allTenants && "tenantId" in options) return "give either tenantId or allTenants: true, not both";
  if (!options.allTenants && options.tenantId === undefined) {
    return "tenantId: is undefined; name the tenant whose events it gets, or say allTenants: true";
  }
  if ("conversationId" in options && options.conversationId === undefined) {
    return "conversationId: is undefined; leave it out to send the events of every conversation";
  }
  return undefined;
}

async function post(url: string, keys: Buffer[], { delivery, content, signal }: Piece): Promise<Receipt> {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signed = `${delivery.id}.${timestamp}.${content}`;
  const { ok, status, headers, body } = await fetch(url, {
    method: "POST",
    headers: {
      "content-type": "application/json",
      "webhook-id": delivery.id,
      "webhook-timestamp": timestamp,
      "webhook-signature": keys
        .map((one) => `v1,${createHmac("sha256", one).update(signed).digest("base64")}`)
        .join(" "),
    },
    body: content,
    redirect: "manual",
    signal,
  });
  // The status is the whole answer, whatever becomes of the body.
  await body?.cancel().catch(() => {});
  if (ok) return {};
  const note = status >= 300 && status < 400 ? ", and redirects are not followed" : "";
  throw new DeliveryError(status === 410 ? "permanent" : "transient", `the endpoint answered ${status}${note}`, {
    retryAfterMs: retryAfterMs(headers.get("retry-after") ?? ""),
  });
}

function retryAfterMs(header: string): number | undefined {
  return (/^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now()) || undefined;
}
