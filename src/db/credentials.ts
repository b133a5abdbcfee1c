import { createHash } from "node:crypto";
import { jsonArray, numberedBatcher } from "./batcher.js";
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

/** The limits that count requests a minute. `limit_defaults` has the same names. */
export type RateName = "posts" | "branches" | "searches" | "uploads";
export type LimitName = RateName | "streams" | "body_bytes";

/** What a request counts against, if it comes with a token. */
export interface Demand {
  rate?: RateName;
  isStream?: boolean;
  hasBody?: boolean;
}

export interface Admission extends Caller {
  /** The longest JSON body that a token may send. */
  bodyBytes: number | null;
  /** Counts among the actor's open streams, for as long as it is renewed. */
  streamId: string | null;
  /** The limit that the actor has reached. */
  refusal: string | null;
  retryAfterSeconds: number | null;
}

type Admitted = Narrowed<"yoke.limit_admit", Admission & { item: number }>;

/** Gives nothing for a credential that is not valid. */
export type Admit = (secret: string, demand?: Demand) => Promise<Admission | undefined>;

/**
 * Looks concurrent credentials up, and counts their requests, in one statement. Only hashes are sent, so the database's
 * log never holds a credential.
 */
export function mergeAdmissions(db: Queryable): Admit {
  const batcher = numberedBatcher<Admission>(
    (batch) => call(db, "yoke.limit_admit", { requests: jsonArray(batch) }) as Promise<Admitted[]>,
  );
  return (secret, demand) =>
    batcher.add({ json: JSON.stringify({ hash: createHash("sha256").update(secret).digest("hex"), ...demand }) });
}
