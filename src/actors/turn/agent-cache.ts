import { LRUCache } from "lru-cache";
import type { AgentTool, Config, Schemas } from "../../agents/config.js";
import { type Agent, resolveAgent } from "../../agents/definition.js";
import { SetupError } from "../../core/errors.js";
import { heapBytes } from "../../core/heap-bytes.js";
import { rounded } from "../../core/json.js";
import type { ModelResolver } from "../../core/model.js";
import { readAgent } from "../../db/agents.js";
import { retryTransient } from "../../db/faults.js";
import type { SharedConnections } from "../../db/shared-connections.js";
import type { TurnState } from "../../db/turns.js";
import type { ToolContext } from "./tools/tool-context.js";

export interface AgentCacheSources {
  bulkDb: SharedConnections;
  config: Config<ToolContext>;
  schemas: Schemas;
  builtInTools: Record<string, AgentTool<ToolContext>>;
  resolveModel: ModelResolver;
  /** Aborts when the worker stops. */
  signal: AbortSignal;
}

export type AgentLookup = (turn: TurnState) => Promise<Agent<ToolContext>>;

const cachedBytes = 16_000_000;

/** Resolves each agent once for each version of its stored config and of the database's tools. */
export function cacheAgents(sources: AgentCacheSources): AgentLookup {
  const { bulkDb, config, schemas, builtInTools, resolveModel, signal } = sources;
  const cache = new LRUCache<string, Promise<Agent<ToolContext>>>({ max: 2000, maxSize: cachedBytes });

  async function load({ actorId, tenantId }: TurnState, key: string): Promise<Agent<ToolContext>> {
    const stored = await retryTransient(() => readAgent(bulkDb(tenantId), actorId), signal);
    if (!stored) throw new SetupError("The agent has been deleted");
    const storedTools = Object.fromEntries(stored.tools.map(({ name, ...tool }) => [name, tool]));
    const extraTools = { ...builtInTools, ...storedTools };
    const agent = resolveAgent({
      name: stored.name,
      config,
      schemas,
      stored: rounded(stored.config),
      extraTools,
      resolveModel,
    });
    cache.set(key, Promise.resolve(agent), { size: heapBytes(stored.config) });
    return agent;
  }

  return (turn) => {
    const key = `${turn.epoch} ${turn.actorId} ${turn.definitionVersion}`;
    let agent = cache.get(key);
    if (!agent) {
      agent = load(turn, key);
      cache.set(key, agent, { size: 1 });
      agent.catch(() => cache.delete(key));
    }
    return agent;
  };
}
