import type pg from "pg";
import type { Schemas } from "../../agents/config.js";
import { createClient, type YokeClient } from "../../client/client.js";
import type { BlobStorage } from "../../core/blobs.js";
import type { Log } from "../../core/log.js";
import type { ModelResolver } from "../../core/model.js";
import type { Queryable } from "../../db/query.js";
import { type Commit, type Committed, mergeCommits } from "../../db/turns.js";
import type { WorkerConfig } from "../worker-config.js";
import { type AgentLookup, cacheAgents } from "./agent-cache.js";
import type { StartedCapability } from "./capability.js";
import { modelCaller } from "./model-call.js";
import { cacheHistories } from "./step/history-cache.js";
import { passWith, type StepDependencies } from "./step/take-step.js";
import { builtInTools } from "./tools/built-in-tools.js";

/** What the worker provides. */
export interface TurnResources {
  db: Queryable;
  /** Tools can be slow or wait for locks, so they have connections of their own. */
  toolPool: pg.Pool;
  listenUrl: string | undefined;
  config: WorkerConfig;
  resolveModel: ModelResolver;
  blobs: BlobStorage;
  log: Log;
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
  agentOf: AgentLookup;
  commit(commit: Commit): Promise<Committed>;
}

export function turnDependencies(resources: TurnResources & Extensions): TurnDependencies {
  const { db, toolPool, listenUrl, workerGone, hooks } = resources;
  return {
    ...resources,
    client: createClient({ pool: toolPool, listenUrl }),
    agentOf: cacheAgents({ ...resources, builtInTools: builtInTools(toolPool), signal: workerGone }),
    pass: passWith(hooks),
    histories: cacheHistories(db),
    callModel: modelCaller(hooks),
    commit: mergeCommits(db),
  };
}
