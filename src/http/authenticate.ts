import type { Caller, CallerLookup } from "../db/credentials.js";
import { HttpError } from "./errors.js";
import type { Call, HttpContext, Route } from "./route.js";

/** Lets in a key of the tenant in the path, and a token of that tenant where the route says so. */
export async function authenticate(
  context: HttpContext,
  { access = "key", tokenInQuery }: Route,
  findCaller: CallerLookup,
): Promise<Pick<Call, "caller" | "checkCredential">> {
  const inHeader = /^Bearer +(\S+)$/i.exec(context.req.header("Authorization") ?? "")?.[1];
  const secret = inHeader ?? (tokenInQuery ? context.req.query("access_token") : undefined);
  if (!secret) throw new HttpError("YK401", "send a key or a token as `Authorization: Bearer …`");

  const checkCredential = async (): Promise<Caller> => {
    const found = await findCaller(secret);
    if (!found) throw new HttpError("YK401", "the key or token is unknown, expired or revoked");
    return found;
  };
  const caller = await checkCredential();
  const isKey = caller.actorId === null;
  if (isKey && !inHeader)
    throw new HttpError("YK401", "a key goes in the Authorization header, because URLs get logged");
  if (caller.tenantId !== context.req.param("tenant_id")) {
    throw new HttpError("YK403", "the key or token belongs to another tenant");
  }
  if (!isKey && access === "key") throw new HttpError("YK403", "this route needs a key, not an actor's token");
  return { caller, checkCredential };
}
