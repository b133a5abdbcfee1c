import type { JsonObject } from "../core/body.js";
import type { Actor, AgentInstance, Monologue } from "../core/records.js";
import { jsonb } from "../db/query.js";
import type { Kernel } from "./kernel.js";
import type { NewestFirst, OldestFirst } from "./paging.js";

export class Agents {
  readonly #kernel: Kernel;

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  /** Creates the agent of this name, or returns it. A config replaces the stored one. */
  async create(name: string, config?: JsonObject | null): Promise<Actor> {
    return this.#kernel.one("agent_create", { name, config: jsonb(config) });
  }

  pause(conversationId: string, actorId: string): Promise<void> {
    return this.#kernel.run("agent_pause", { conversationId, actorId });
  }

  resume(conversationId: string, actorId: string): Promise<void> {
    return this.#kernel.run("agent_resume", { conversationId, actorId });
  }

  compact(conversationId: string, actorId: string, { branchId }: { branchId?: string | null } = {}): Promise<void> {
    return this.#kernel.run("agent_compact", { conversationId, actorId, branchId });
  }

  list({ afterId, maxRows }: OldestFirst = {}): Promise<AgentInstance[]> {
    return this.#kernel.many("agent_list", { afterId, maxRows });
  }

  listMonologues(conversationId: string, { beforeId, maxRows }: NewestFirst = {}): Promise<Monologue[]> {
    return this.#kernel.many("agent_list_monologues", { conversationId, beforeId, maxRows });
  }
}
