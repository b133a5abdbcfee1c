import type { JsonObject } from "../core/body.js";
import type { Actor, AgentInstance, Monologue, Participant, Schedule } from "../core/records.js";
import type { Kernel } from "./kernel.js";
import type { NewestFirst, OldestFirst } from "./paging.js";

export interface ScheduleOptions {
  /** Fires once. Give either this or `cron`. */
  runAt?: Date | string | null;
  cron?: string | null;
  /** The zone in which `cron` is read. Default: UTC. */
  timeZone?: string;
  branchId?: string | null;
}

export class Agents {
  readonly #kernel: Kernel;

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  /** Creates the agent of this name, or returns it. A config replaces the stored one. */
  async create(name: string, config?: JsonObject | null): Promise<Actor> {
    return this.#kernel.one("agent_create", { name, config });
  }

  pause(conversationId: string, actorId: string): Promise<void> {
    return this.#kernel.run("agent_pause", { conversationId, actorId });
  }

  resume(conversationId: string, actorId: string): Promise<void> {
    return this.#kernel.run("agent_resume", { conversationId, actorId });
  }

  /** Puts one agent in the place of another, and gives the new stint. That agent answers what is still unanswered. */
  async handoff(
    conversationId: string,
    fromActorId: string,
    toActorId: string,
    { note }: { note?: string | null } = {},
  ): Promise<Participant> {
    return this.#kernel.one("agent_handoff", { conversationId, fromActorId, toActorId, note });
  }

  /** Sets a timer that gives the agent this prompt. Each firing starts one turn. */
  schedule(conversationId: string, actorId: string, prompt: string, options: ScheduleOptions): Promise<Schedule> {
    const { runAt, cron, timeZone, branchId } = options;
    return this.#kernel.one("agent_schedule", { conversationId, actorId, prompt, runAt, cron, timeZone, branchId });
  }

  unschedule(scheduleId: string): Promise<Schedule> {
    return this.#kernel.one("agent_unschedule", { scheduleId });
  }

  listSchedules(conversationId: string, { afterId, maxRows }: OldestFirst = {}): Promise<Schedule[]> {
    return this.#kernel.many("agent_list_schedules", { conversationId, afterId, maxRows });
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
