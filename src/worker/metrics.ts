import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { countTokens, type Usage } from "../core/usage.js";
import type { Load } from "../db/workers.js";
import type { Capability } from "../tasks/task-list.js";

const stages = ["ingestion", "processor", "egress"];
const statuses = ["queued", "running", "waiting", "done", "failed", "cancelled"];

/** A worker's Prometheus metrics: what its own models did, and the load on the whole database. */
export class Metrics {
  readonly contentType = Registry.PROMETHEUS_CONTENT_TYPE;
  readonly #registry = new Registry();
  readonly #configuredAgents: ReadonlySet<string>;
  readonly #latency = new Histogram({
    ...this.#describe("model_duration_seconds", "How long this worker's model calls took.", "agent"),
    buckets: [0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 300],
  });
  readonly #tokens = new Counter(
    this.#describe("model_tokens_total", "Tokens of this worker's model calls.", "agent", "direction"),
  );

  constructor(configuredAgents: readonly string[]) {
    this.#configuredAgents = new Set(configuredAgents);
    collectDefaultMetrics({ register: this.#registry });
    // A rate misses whatever a series counted before its first scrape.
    for (const agent of [...configuredAgents, "other"]) {
      this.#latency.zero({ agent });
      for (const direction of ["input", "output"]) this.#tokens.inc({ agent, direction }, 0);
    }
  }

  /** Times and counts each model call that answers. */
  readonly capability: Capability = {
    // Inside any wait for the model's limits.
    order: 38,
    start: () => ({
      middleware: async (call, next) => {
        const startedAt = performance.now();
        const response = await next(call);
        this.#record(call.scope.agent.name, performance.now() - startedAt, countTokens(response.usage));
        return response;
      },
    }),
  };

  #record(agentName: string, ms: number, usage: Usage): void {
    // Tenants name their own agents, which would make series without end.
    const agent = this.#configuredAgents.has(agentName) ? agentName : "other";
    this.#latency.observe({ agent }, ms / 1000);
    this.#tokens.inc({ agent, direction: "input" }, usage.inputTokens);
    this.#tokens.inc({ agent, direction: "output" }, usage.outputTokens);
  }

  /** Without a `load`, the database's figures are left out rather than shown stale. */
  render(load: Load | undefined): Promise<string> {
    const scrape = new Registry();
    const gauge = (name: string, help: string, ...labels: string[]) =>
      new Gauge({ ...this.#describe(name, help, ...labels), registers: [scrape] });
    gauge("database_up", "1 if the database answered this scrape.").set(load ? 1 : 0);
    if (load) {
      const age = gauge("backlog_age_seconds", "The age of the oldest work not yet done.", "stage");
      const pending = gauge("backlog_pending", "Work not yet done.", "stage");
      const setAside = gauge("backlog_set_aside", "Pending work that has failed and awaits a retry.", "stage");
      for (const stage of new Set([...stages, ...load.backlog.map((row) => row.stage)])) {
        const row = load.backlog.find((found) => found.stage === stage);
        age.set({ stage }, row?.ageSeconds ?? 0);
        pending.set({ stage }, row?.pending ?? 0);
        setAside.set({ stage }, row?.setAside ?? 0);
      }
      const turns = gauge("turns", "Turns in the database.", "status");
      for (const status of statuses) turns.set({ status }, load.turns.find((row) => row.status === status)?.turns ?? 0);
    }
    return Registry.merge([scrape, this.#registry]).metrics();
  }

  #describe(name: string, help: string, ...labelNames: string[]) {
    return { name: `yoke_${name}`, help, labelNames, registers: [this.#registry] };
  }
}
