import type { TurnResources } from "../../actors/turn/dependencies.js";
import { loggable } from "../../core/log.js";
import { type Args, call, type Result } from "../../db/call.js";
import { retryTransient } from "../../db/faults.js";
import type { Limits } from "./limits.js";

export type Entry = Args<"yoke_private.gate_enter"> & { gateId: string };
export type Report = Omit<Args<"yoke_private.gate_leave">, "ms"> & { gateId: string };

/** The gate that a call belongs to. */
export interface Way {
  gates: Gates;
  gateId: string;
  limits: Limits | undefined;
}

/** How often a call that waits in place asks its gate. */
export const askAgainMs = 250;

type State = "open" | "closed" | "down";

/** A worker's side of the gates. It remembers which models are in trouble, so that the others cost no statement. */
export class Gates {
  readonly #worker: TurnResources;
  #troubled = new Map<string, State>();
  readonly #lastStatements = new Map<string, Promise<unknown>>();

  constructor(worker: TurnResources) {
    this.#worker = worker;
  }

  isTroubled(gateId: string): boolean {
    return this.#troubled.has(gateId);
  }

  /** The provider has asked for a pause, as far as this worker has heard. */
  isClosed(gateId: string): boolean {
    return this.#troubled.get(gateId) === "closed";
  }

  async enter(entry: Entry): Promise<Result<"yoke_private.gate_enter">> {
    const { gateId } = entry;
    const { db } = this.#worker;
    const verdict = await this.#send(gateId, () => call(db, "yoke_private.gate_enter", entry));
    if (!verdict.isNeeded) this.#troubled.delete(gateId);
    else if (!verdict.hindrance && this.isClosed(gateId)) this.#troubled.set(gateId, "open");
    return verdict;
  }

  /** How long a further request of a call must wait before it is sent, or null if it has to ask again. */
  follow(entry: Args<"yoke_private.gate_follow"> & { gateId: string }): Promise<number | null> {
    return this.#send(entry.gateId, () => call(this.#worker.db, "yoke_private.gate_follow", entry));
  }

  /** Never throws, since an answer is worth more than its report. `began` is by `performance.now()`. */
  async leave(report: Report, began: number): Promise<void> {
    const { db, log } = this.#worker;
    const { gateId, outcome } = report;
    if ((outcome === "failed" || outcome === "silent") && !this.isTroubled(gateId)) this.#troubled.set(gateId, "open");
    if (outcome === "rateLimited" && this.#troubled.get(gateId) !== "down") this.#troubled.set(gateId, "closed");
    const statement = () => call(db, "yoke_private.gate_leave", { ...report, ms: performance.now() - began });
    await this.#send(gateId, statement).catch((error: unknown) =>
      log.warn({ model: report.model, ...loggable(error) }, "The end of a model call could not be stored."),
    );
  }

  async review(): Promise<void> {
    const { db, log } = this.#worker;
    const gates = await call(db, "yoke_private.gates_review");
    for (const { gateId, model, state, cause } of gates) {
      if (state !== "down" || this.#troubled.get(gateId as string) === "down") continue;
      log.warn({ model, cause }, "A model is down. Its turns use their fall-backs, or wait.");
    }
    this.#troubled = new Map(gates.map(({ gateId, state }) => [gateId as string, state as State]));
  }

  /** One at a time for each gate. They would queue for its row anyway, and hold connections that other turns need. */
  #send<Answer>(gateId: string, statement: () => Promise<Answer>): Promise<Answer> {
    return retryTransient(async () => {
      const answer = (this.#lastStatements.get(gateId) ?? Promise.resolve()).then(statement, statement);
      this.#lastStatements.set(gateId, answer);
      try {
        return await answer;
      } finally {
        if (this.#lastStatements.get(gateId) === answer) this.#lastStatements.delete(gateId);
      }
    }, this.#worker.workerGone);
  }
}
