import { createHash } from "node:crypto";
import { numberedBatcher } from "./batcher.js";
import { call } from "./call.js";
import type { Narrowed } from "./narrowed.js";
import type { Queryable } from "./query.js";

/** Who holds a key or a token. */
export interface Caller {
  tenantId: string;
  /** The key itself, or the one that minted the token. */
  keyId: string;
  /** Null for a key. */
  actorId: string | null;
  expiresAt: Date | null;
}

type Authenticated = Narrowed<"yoke.key_authenticate", Caller & { item: number }>;

export type CallerLookup = (secret: string) => Promise<Caller | undefined>;

/** Looks concurrent credentials up in one statement. Only hashes are sent, so the database's log never holds one. */
export function mergeCallerLookups(db: Queryable): CallerLookup {
  const batcher = numberedBatcher<Caller>((batch) => {
    const hashes = batch.map(({ item }) => `\\x${item.json}`);
    return call(db, "yoke.key_authenticate", { hashes }) as Promise<Authenticated[]>;
  });
  return (secret) => batcher.add({ json: createHash("sha256").update(secret).digest("hex") });
}
