import type pg from "pg";
import { Kernel } from "../../client/kernel.js";
import { type TenantClient, tenantClient } from "../../client/tenant.js";
import type { WatchHub } from "../../client/watch-hub.js";
import { FairQueue } from "../../core/fair-queue.js";
import { GiveWay } from "../../core/give-way.js";
import type { Message } from "../../core/records.js";
import { keepingConnections } from "../../db/connections/borrow.js";
import { type Post, PostMerger } from "../../db/post-merger.js";
import type { Queryable } from "../../db/query.js";
import { HttpError } from "../errors.js";
import { countedQuery, type Use } from "./counted-query.js";
import type { Pace } from "./pace.js";
import { AtOnce, inTurn } from "./waiting.js";

export const poolSize = 16;
/** For credentials, the polls of streams and the count of streams. Each is one batch for all tenants. */
const ownConnections = 3;

/** A statement that brings more has text to store and to index. */
const largeCharacters = 100_000;
const isLarge = ({ values = [] }: pg.QueryConfig) =>
  values.some((value) => typeof value === "string" && value.length > largeCharacters);

const busy = () => new HttpError("YK503", "the server has no database connection to spare: try again");
const tooMany = (who: string) => () => new HttpError("YK429", `this ${who} has too many requests under way`);

/** Shares a server's pool among tenants by the time that their statements take, and a tenant's part among its actors. */
export class SharedDatabase {
  readonly #pool: pg.Pool;
  readonly #hub: WatchHub;
  readonly #pace: Pace;
  readonly #connections = new FairQueue({ slots: poolSize - ownConnections, reserved: 4 });
  readonly #costly = new FairQueue({ slots: 5, reserved: 2 });
  readonly #giveWay = new GiveWay();
  readonly #ofActor = {
    plain: new AtOnce(4, tooMany("actor")),
    costly: new AtOnce(1, tooMany("actor")),
    posts: new AtOnce(4, tooMany("actor")),
  };
  /** A batch waits for the one before it, so tenants do not share one. */
  readonly #mergers = new Map<string, { merger: PostMerger; posts: number }>();

  constructor(pool: pg.Pool, hub: WatchHub, pace: Pace) {
    this.#pool = pool;
    this.#hub = hub;
    this.#pace = pace;
  }

  tenant(use: Use): TenantClient {
    const { tenantId, actorId } = use;
    this.#giveWay.serve(tenantId);
    const kernel = new Kernel((name) => ({ query: (config) => this.#run(use, name, config) }), { tenantId });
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
    return { query: (config) => this.#inPool(key, config, () => db.query(config)) };
  }

  async drained(): Promise<void> {
    await Promise.all([...this.#mergers.values()].map(({ merger }) => merger.drained()));
  }

  #run(use: Use, name: string, config: pg.QueryConfig): Promise<{ rows: unknown[] }> {
    const { tenantId, actorId, isCostly } = use;
    const query = () => countedQuery(this.#pool, this.#pace, use, name, config);
    const inPool = () => this.#inPool(tenantId, config, query);
    const amongCostly = () => inTurn(this.#costly, tenantId, tooMany("tenant"), inPool);
    const givingWay = () =>
      inTurn(this.#giveWay.lane(`costly ${tenantId}`), actorId ?? "", tooMany("tenant"), amongCostly);
    const asTenant = isCostly ? givingWay : inPool;
    return actorId ? this.#ofActor[isCostly ? "costly" : "plain"].run(actorId, asTenant) : asTenant();
  }

  #inPool<Result>(tenantId: string, config: pg.QueryConfig, query: () => Promise<Result>): Promise<Result> {
    const work = () => inTurn(this.#connections, tenantId, busy, query);
    return isLarge(config) ? inTurn(this.#giveWay.lane(`large ${tenantId}`), "", tooMany("tenant"), work) : work();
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
