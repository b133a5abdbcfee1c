import type pg from "pg";
import { Kernel } from "../../client/kernel.js";
import { type TenantClient, tenantClient } from "../../client/tenant.js";
import type { WatchHub } from "../../client/watch-hub.js";
import { FairQueue } from "../../core/fair-queue.js";
import type { Message } from "../../core/records.js";
import { bounded, type Meter } from "../../db/bounded.js";
import { confinement } from "../../db/connections/as-member.js";
import { keepingConnections } from "../../db/connections/borrow.js";
import { type Post, PostMerger } from "../../db/post-merger.js";
import type { Queryable } from "../../db/query.js";
import { HttpError } from "../errors.js";
import type { Hold } from "./memory.js";
import { sizeLimit } from "./results.js";
import { AtOnce, inTurn } from "./waiting.js";

export const poolSize = 16;
/** For credentials, the polls of streams and the count of streams. Each is one batch for all tenants. */
const ownConnections = 3;
/** A result this small is covered by what every request holds. */
const smallResultBytes = 8192;

export interface Use {
  tenantId: string;
  /** Calls are a member's, made as this actor. */
  actorId?: string | null;
  /** Where results are counted. */
  hold: Hold;
  /** Its statements change nothing. */
  isRead?: boolean;
  /** Its statements may keep a core busy. They take turns apart from the others, and are cancelled after 5 seconds. */
  isCostly?: boolean;
}

const busy = () => new HttpError("YK503", "the server has no database connection to spare: try again");
const tooMany = (who: string) => () => new HttpError("YK429", `this ${who} has too many requests under way`);

/** Shares a server's pool among tenants by the time that their statements take, and a tenant's part among its actors. */
export class SharedDatabase {
  readonly #pool: pg.Pool;
  readonly #hub: WatchHub;
  readonly #connections = new FairQueue({ slots: poolSize - ownConnections, reserved: 4 });
  readonly #costly = new FairQueue({ slots: 5, reserved: 2 });
  readonly #ofActor = {
    plain: new AtOnce(4, tooMany("actor")),
    costly: new AtOnce(1, tooMany("actor")),
    posts: new AtOnce(4, tooMany("actor")),
  };
  /** A batch waits for the one before it, so tenants do not share one. */
  readonly #mergers = new Map<string, { merger: PostMerger; posts: number }>();

  constructor(pool: pg.Pool, hub: WatchHub) {
    this.#pool = pool;
    this.#hub = hub;
  }

  tenant(use: Use): TenantClient {
    const { tenantId, actorId } = use;
    const kernel = new Kernel((name) => ({ query: (config) => this.#queue(use, name, config) }), { tenantId });
    return tenantClient(kernel, this.#hub, {
      post: (post) =>
        actorId
          ? this.#ofActor.posts.run(actorId, () => this.#post({ ...post, tenantId, asActorId: actorId }))
          : this.#post({ ...post, tenantId }),
      read: async () => null,
    });
  }

  /** Plain statements, whose time counts against `key`. */
  onAccountOf(key: string): Queryable {
    const db = keepingConnections(this.#pool);
    return { query: (config) => inTurn(this.#connections, key, busy, () => db.query(config)) };
  }

  async drained(): Promise<void> {
    await Promise.all([...this.#mergers.values()].map(({ merger }) => merger.drained()));
  }

  #queue(use: Use, name: string, config: pg.QueryConfig): Promise<{ rows: unknown[] }> {
    const { tenantId, actorId, isCostly } = use;
    const inPool = () => inTurn(this.#connections, tenantId, busy, () => this.#query(use, name, config));
    const asTenant = isCostly ? () => inTurn(this.#costly, tenantId, tooMany("tenant"), inPool) : inPool;
    return actorId ? this.#ofActor[isCostly ? "costly" : "plain"].run(actorId, asTenant) : asTenant();
  }

  async #query({ tenantId, actorId, hold, isRead, isCostly }: Use, name: string, config: pg.QueryConfig) {
    // A write that commits by itself cannot be refused for its result, so the question is asked beforehand.
    const canGiveUp = isRead || isCostly || Boolean(actorId);
    if (!canGiveUp) hold.take(0);
    const checkSize = sizeLimit();
    let [total, held] = [0, 0];
    const meter: Meter = (bytes, wholeRows) => {
      total += bytes;
      if (total - held <= smallResultBytes) return;
      if (canGiveUp) checkSize(total - held, wholeRows);
      if (canGiveUp) hold.take(total - held);
      else hold.add(total - held);
      held = total;
    };
    const preamble = actorId ? confinement(tenantId, actorId, name) : undefined;
    try {
      return await bounded(this.#pool, { meter, preamble, timeoutMs: isCostly ? 5000 : undefined }).query(config);
    } catch (error) {
      hold.add(-held);
      throw error;
    }
  }

  async #post(post: Post): Promise<Message> {
    const { tenantId } = post;
    const own = this.#mergers.get(tenantId) ?? { merger: new PostMerger(this.onAccountOf(tenantId), 2), posts: 0 };
    this.#mergers.set(tenantId, own);
    own.posts++;
    try {
      return await own.merger.post(post);
    } finally {
      if (--own.posts === 0) this.#mergers.delete(tenantId);
    }
  }
}
