import type pg from "pg";
import { SetupError, YokeError } from "../core/errors.js";
import { asMember } from "../db/connections/as-member.js";
import { keepingConnections } from "../db/connections/borrow.js";
import { createPool, endPool } from "../db/connections/pool.js";
import { PostMerger } from "../db/post-merger.js";
import type { Queryable } from "../db/query.js";
import { mergeReads } from "../db/read-merger.js";
import { type InstallationClient, installationClient } from "./installation.js";
import { Kernel } from "./kernel.js";
import { type TenantClient, tenantClient } from "./tenant.js";
import { WatchHub } from "./watch-hub.js";

export type ClientOptions = ({ databaseUrl: string; pool?: undefined } | { pool: pg.Pool; databaseUrl?: undefined }) & {
  /** A direct connection for `watch`, when the others go through a pooler. Without one, it polls. */
  listenUrl?: string;
};

export type TenantOptions =
  /** Calls run on this connection, and so inside its transaction. */
  | { db?: Queryable; asActorId?: undefined }
  /** Calls are a member's, made as this actor. Those that a member may not make throw YK403. */
  | { asActorId?: string; db?: undefined };

export interface YokeClient extends InstallationClient {
  tenant(tenantId: string, options?: TenantOptions): TenantClient;
  /** Ends watches, waits for the calls under way, and closes the connections that the client opened. */
  close(): Promise<void>;
}

export function createClient(options: ClientOptions): YokeClient {
  if (!options.pool && !options.databaseUrl) throw new SetupError("createClient needs a databaseUrl or a pool.");
  const pool = options.pool ?? createPool({ connectionString: options.databaseUrl, max: 8 });
  const pooled = keepingConnections(pool);
  const hub = new WatchHub(
    pooled,
    // pg hides a pool's password from spreading.
    options.listenUrl ? { connectionString: options.listenUrl } : { ...pool.options, password: pool.options.password },
  );
  const posts = new PostMerger(pooled, Math.floor(pool.options.max / 4));
  const read = mergeReads(pooled);
  let closed: Promise<void> | undefined;

  function tenant(tenantId: string, { db, asActorId }: TenantOptions = {}): TenantClient {
    // Repairing it, as other text is repaired, could turn two tenants into one.
    if (typeof tenantId !== "string" || !tenantId.isWellFormed() || tenantId.includes("\0")) {
      throw new YokeError("YK400", "tenant_id must be a string without U+0000 or half a surrogate pair");
    }
    if (db && asActorId !== undefined) throw new YokeError("YK400", "pass either db or asActorId, not both");
    if (db) return tenantClient(new Kernel(db, { tenantId }), hub, undefined);
    if (asActorId === null) throw new YokeError("YK400", "asActorId must be an actor's id");
    const confined = (name: string): Queryable =>
      asActorId === undefined ? pooled : asMember(pool, tenantId, asActorId, name);
    return tenantClient(new Kernel(confined, { tenantId }), hub, {
      post: (post) => posts.post({ ...post, tenantId, asActorId }),
      read: async (page) =>
        (asActorId ?? page.viewerActorId) === page.viewerActorId ? read({ ...page, tenantId }) : null,
    });
  }

  async function close(): Promise<void> {
    await Promise.all([hub.close(), posts.drained()]);
    if (!options.pool) await endPool(pool);
  }

  return { ...installationClient(new Kernel(pooled, {})), tenant, close: () => (closed ??= close()) };
}
