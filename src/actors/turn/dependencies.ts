import type pg from "pg";
import { createClient, type YokeClient } from "../../client/client.js";
import type { BlobStorage } from "../../core/blobs.js";
import type { Log } from "../../core/log.js";
import type { ModelResolver, Usage } from "../../core/model.js";
import type { Queryable } from "../../db/query.js";
import { type Committed, mergeCommits, type TurnChange, type TurnHold } from "../../db/turns.js";
import type { WorkerConfig } from "../worker-config.js";
import { type AgentLookup, cacheAgents } from "./agent-cache.js";
import { builtInTools } from "./built-in-tools.js";
import { DraftWriter } from "./drafts.js";
import { cacheHistories, type Histories } from "./history-cache.js";

export interface ModelStepReport {
  agentName: string;
  ms: number;
  usage: Usage;
}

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
  onModelStep(report: ModelStepReport): void;
}

/** What all the turns of one worker share. */
export interface TurnDependencies extends TurnResources {
  client: YokeClient;
  agentOf: AgentLookup;
  histories: Histories;
  drafts: DraftWriter;
  commit(hold: TurnHold, change: TurnChange): Promise<Committed>;
}

export function turnDependencies(resources: TurnResources): TurnDependencies {
  const { db, toolPool, listenUrl, config, resolveModel, workerGone } = resources;
  return {
    ...resources,
    client: createClient({ pool: toolPool, listenUrl }),
    agentOf: cacheAgents({ db, config, builtInTools: builtInTools(toolPool), resolveModel, signal: workerGone }),
    histories: cacheHistories(db),
    drafts: new DraftWriter(db, resources.log),
    commit: mergeCommits(db),
  };
}
