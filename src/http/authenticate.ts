import type { Admission, Caller } from "../db/credentials.js";
import { whenClosed } from "./connection.js";
import { HttpError } from "./errors.js";
import type { Call, HttpContext, Route } from "./route.js";
import type { Services } from "./services.js";

export type Authenticated = Pick<Call, "caller" | "checkCredential"> & Pick<Admission, "bodyBytes">;

/** Lets in a key of the tenant in the path, and a token of it where the route and its actor's limits say so. */
export async function authenticate(context: HttpContext, route: Route, services: Services): Promise<Authenticated> {
  const { access = "key", tokenInQuery, limit: rate, produces, body } = route;
  const inHeader = /^Bearer +(\S+)$/i.exec(context.req.header("Authorization") ?? "")?.[1];
  const secret = inHeader ?? (tokenInQuery ? context.req.query("access_token") : undefined);
  if (!secret) throw new HttpError("YK401", "send a key or a token as `Authorization: Bearer …`");

  const demand = { rate, isStream: produces === "text/event-stream", hasBody: body !== undefined };
  const admission = known(await services.admit(secret, demand));
  const { tenantId, keyId, actorId, expiresAt, bodyBytes, streamId, refusal, retryAfterSeconds } = admission;
  if (streamId) {
    services.openStreams.add(streamId);
    void whenClosed(context.env.outgoing).then(() => services.openStreams.remove(streamId));
  }
  const isKey = actorId === null;
  if (isKey && !inHeader)
    throw new HttpError("YK401", "a key goes in the Authorization header, because URLs get logged");
  if (tenantId !== context.req.param("tenant_id")) {
    throw new HttpError("YK403", "the key or token belongs to another tenant");
  }
  if (!isKey && access === "key") throw new HttpError("YK403", "this route needs a key, not an actor's token");
  if (refusal) throw new HttpError("YK429", refusal, retryAfterSeconds ?? undefined);
  const caller: Caller = { tenantId, keyId, actorId, expiresAt };
  return { caller, bodyBytes, checkCredential: async () => known(await services.admit(secret)) };
}

function known(admission: Admission | undefined): Admission {
  if (!admission) throw new HttpError("YK401", "the key or token is unknown, expired or revoked");
  return admission;
}
