import { FairQueue, type FairQueueOptions } from "../core/fair-queue.js";
import type { GiveWay } from "../core/give-way.js";
import type { Queryable } from "./query.js";

/** A tenant's way to some connections. The signal ends only a statement's wait for one. */
export type SharedConnections = (tenantId: string, signal?: AbortSignal) => Queryable;

/** Shares some of a pool's connections among tenants, by the time for which their statements hold them. */
export function shareConnections(db: Queryable, options: FairQueueOptions): SharedConnections {
  const queue = new FairQueue(options);
  return (tenantId, signal) => ({ query: (config) => queue.run(tenantId, () => db.query(config), signal) });
}

/** For statements that may be heavy. Each tenant has a lane. */
export function givingWay(connections: SharedConnections, giveWay: GiveWay): SharedConnections {
  return (tenantId, signal) => ({
    query: (config) =>
      giveWay.lane(`bulk ${tenantId}`).run("", () => connections(tenantId, signal).query(config), signal),
  });
}
