import { LRUCache } from "lru-cache";
import type { AgentTool, Config, Schemas } from "../../agents/config.js";
import { type Agent, resolveAgent } from "../../agents/definition.js";
import { SetupError } from "../../core/errors.js";
import { rounded } from "../../core/json.js";
import type { ModelResolver } from "../../core/model.js";
import { readAgent } from "../../db/agents.js";
import { retryTransient } from "../../db/faults.js";
import type { Queryable } from "../../db/query.js";
import type { TurnState } from "../../db/turns.js";
import type { ToolContext } from "./tools/tool-context.js";

export interface AgentCacheSources {
  db: Queryable;
  config: Config<ToolContext>;
  schemas: Schemas;
  builtInTools: Record<string, AgentTool<ToolContext>>;
  resolveModel: ModelResolver;
  /** Aborts when the worker stops. */
  signal: AbortSignal;
}

export type AgentLookup = (turn: TurnState) => Promise<Agent<ToolContext>>;

/** Resolves each agent once for each version of its stored config and of the database's tools. */
export function cacheAgents(sources: AgentCacheSources): AgentLookup {
  const { db, config, schemas, builtInTools, resolveModel, signal } = sources;
  const cache = new LRUCache<string, Promise<Agent<ToolContext>>>({ max: 2000 });

  async function load(actorId: string): Promise<Agent<ToolContext>> {
    const stored = await retryTransient(() => readAgent(db, actorId), signal);
    if (!stored) throw new SetupError("The agent has been deleted");
    const storedTools = Object.fromEntries(stored.tools.map(({ name, ...tool }) => [name, tool]));
    const extraTools = { ...builtInTools, ...storedTools };
    return resolveAgent({
      name: stored.name,
      config,
      schemas,
      stored: rounded(stored.config),
      extraTools,
      resolveModel,
    });
  }

  return ({ epoch, actorId, definitionVersion }) => {
    const key = `${epoch} ${actorId} ${definitionVersion}`;
    let agent = cache.get(key);
    if (!agent) {
      agent = load(actorId);
      cache.set(key, agent);
      agent.catch(() => cache.delete(key));
    }
    return agent;
  };
}
