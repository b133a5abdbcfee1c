import { getHeapStatistics } from "node:v8";
import type pg from "pg";
import type { Schemas } from "../../agents/config.js";
import { createClient, type YokeClient } from "../../client/client.js";
import type { BlobStorage } from "../../core/blobs.js";
import type { GiveWay } from "../../core/give-way.js";
import type { Log } from "../../core/log.js";
import type { ModelResolver } from "../../core/model.js";
import type { Queryable } from "../../db/query.js";
import { givingWay, type SharedConnections, shareConnections } from "../../db/shared-connections.js";
import { type Commit, type Committed, mergeCommits } from "../../db/turns.js";
import type { WorkerConfig } from "../worker-config.js";
import { type AgentLookup, cacheAgents } from "./agent-cache.js";
import type { StartedCapability } from "./capability.js";
import { MemoryBudget } from "./memory-budget.js";
import { modelCaller } from "./model-call.js";
import { cacheHistories } from "./step/history-cache.js";
import { passWith, type StepDependencies } from "./step/take-step.js";
import { builtInTools } from "./tools/built-in-tools.js";

/** What the worker provides. */
export interface TurnResources {
  db: Queryable;
  /** Tools can be slow or wait for locks, so they have connections of their own. */
  toolPool: pg.Pool;
  /** The same connections, shared among tenants. */
  toolDb: SharedConnections;
  concurrency: number;
  listenUrl: string | undefined;
  config: WorkerConfig;
  resolveModel: ModelResolver;
  blobs: BlobStorage;
  log: Log;
  giveWay: GiveWay;
  /** Aborts when the worker has stopped waiting for the database. */
  workerGone: AbortSignal;
}

/** What the capabilities add to the core. */
export interface Extensions {
  schemas: Schemas;
  hooks: readonly StartedCapability[];
}

/** What all the turns of one worker share. */
export interface TurnDependencies extends TurnResources, StepDependencies {
  client: YokeClient;
  /** Two of the engine's connections, for statements too large to go with other turns'. */
  bulkDb: SharedConnections;
  memory: MemoryBudget;
  agentOf: AgentLookup;
  commit(commit: Commit): Promise<Committed>;
}

export function turnDependencies(resources: TurnResources & Extensions): TurnDependencies {
  const { db, toolPool, toolDb, listenUrl, workerGone, hooks, giveWay } = resources;
  const bulkDb = givingWay(shareConnections(db, { slots: 2, reserved: 1 }), giveWay);
  // The rest of the heap is for the caches, for what is too small or too brief to count, and for the user's own code.
  const heap = getHeapStatistics().heap_size_limit;
  const cachedBytes = Math.floor(Math.min(heap / 12, 100_000_000));
  return {
    ...resources,
    client: createClient({ pool: toolPool, listenUrl }),
    bulkDb,
    memory: new MemoryBudget(0.4 * heap, resources.concurrency),
    agentOf: cacheAgents({ ...resources, bulkDb, builtInTools: builtInTools(toolDb), signal: workerGone }),
    pass: passWith(hooks),
    histories: cacheHistories({ db, bulkDb, cachedBytes }),
    callModel: modelCaller(hooks),
    commit: mergeCommits(db, bulkDb),
  };
}
