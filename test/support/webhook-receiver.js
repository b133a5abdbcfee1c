import { randomBytes } from "node:crypto";
import { Webhook } from "standardwebhooks";
import { startFaultyServer } from "./faulty-server.js";

export const newSecret = () => `whsec_${randomBytes(32).toString("base64")}`;

/**
 * A faulty server that checks each request with the reference library. `received` lists `{ id, type, timestamp, data }`
 * for those that pass, and `refused` the others. `options` is for `webhookBridge`.
 */
export async function startWebhookReceiver(t, secret = newSecret()) {
  const [received, refused] = [[], []];
  const server = await startFaultyServer(t, (request) => {
    try {
      received.push({
        id: request.headers["webhook-id"],
        ...new Webhook(secret).verify(request.body, request.headers),
      });
      return { status: 204 };
    } catch {
      refused.push(request);
      return { status: 401 };
    }
  });
  return Object.assign(server, { received, refused, options: { url: server.url, secrets: [secret] } });
}
