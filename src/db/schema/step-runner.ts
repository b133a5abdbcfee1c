import { setTimeout as sleep } from "node:timers/promises";
import type pg from "pg";
import { buildIndex, claimBuild, readIndexState } from "./concurrent-index.js";
import { takeLocks, waitBarely } from "./locks.js";
import { upgradeQueue } from "./migration-script.js";
import type { IndexStep, Step } from "./migration-steps.js";
import { awaitOpenTransactions } from "./open-transactions.js";
import { PROGRESS_TABLE, readProgress, recordStep } from "./progress.js";
import { block, runBatch, runWhole, syncAccess } from "./step-sql.js";
import { commit, exclusively } from "./transaction.js";

const LOCK_FAILURES = ["55P03", "40P01"];

/** Brings one step to its end, beside the app and beside other callers of `migrate`. */
export class StepRunner {
  /** What it is doing, for the operator. */
  status = "working";
  readonly #client: pg.Client;
  readonly #step: Step;
  #locks: string[];
  #batches = 0;
  #failures = 0;
  #attemptedAt = 0;

  constructor(client: pg.Client, step: Step, locks: string[]) {
    this.#client = client;
    this.#step = step;
    this.#locks = step.number === step.of ? [...locks, PROGRESS_TABLE] : locks;
  }

  async run(): Promise<void> {
    while (await this.#ifPending(async () => true)) {
      await this.#advance().catch((error: pg.DatabaseError) => this.#backOff(error));
    }
  }

  async #advance(): Promise<void> {
    const step = this.#step;
    switch (step.kind) {
      case "change":
        return this.#withLocks(step.number === 1 ? upgradeQueue() : "", runWhole(step), this.#finish());
      case "wait":
        await this.#awaitOpen(null);
        return this.#commit(waitBarely, this.#finish());
      case "backfill":
        return this.#backfill();
      case "index":
        return this.#index(step);
    }
  }

  async #backfill(): Promise<void> {
    await this.#commit(
      waitBarely,
      `select cursor into v_cursor from ${PROGRESS_TABLE};`,
      runBatch(this.#step),
      `if v_cursor is null then ${this.#finish()} else update ${PROGRESS_TABLE} set cursor = v_cursor; end if;`,
    );
    this.status = `${++this.#batches} batches done`;
  }

  async #index(step: IndexStep): Promise<void> {
    const client = this.#client;
    const state = await this.#ifPending(async () => {
      const state = await readIndexState(client, step);
      if (state === "absent") await commit(client, claimBuild);
      if (state === "valid") await commit(client, block(waitBarely, this.#finish()));
      // DROP INDEX CONCURRENTLY could not be in this transaction, and so might drop what another caller has rebuilt.
      if (state === "invalid") await commit(client, block(takeLocks([step.table]), `drop index ${step.index};`));
      return state;
    });
    this.status = `building ${step.index}, which also waits for transactions that are older than the build`;
    if (state === "absent") await buildIndex(client, step);
    if (state === "building") await sleep(200);
  }

  async #withLocks(...work: string[]): Promise<void> {
    // Queueing behind a transaction that stays open would stall the app at every attempt, and for nothing.
    await this.#awaitOpen(this.#locks);
    await this.#commit(takeLocks(this.#locks), ...work);
  }

  async #backOff(error: pg.DatabaseError): Promise<void> {
    if (!LOCK_FAILURES.includes(error.code ?? "")) throw error;
    // Whoever held this one may have been waiting for an earlier one, so the next attempt takes it first.
    const missed = this.#locks.find((relation) => relation === error.detail);
    if (missed) this.#locks = [...new Set([missed, ...this.#locks])];
    this.status = `gave way to other transactions${missed ? ` on ${missed}` : ""} (attempt ${++this.#failures})`;
    // The app gets at least twice as long as it may have been held up.
    const heldUpMs = Math.min(performance.now() - this.#attemptedAt, 1000);
    await sleep((2 + Math.random()) * Math.max(heldUpMs, 10));
    if (this.#step.kind === "index") await this.#awaitOpen(this.#locks);
  }

  async #awaitOpen(relations: string[] | null): Promise<void> {
    const { status } = this;
    await awaitOpenTransactions(this.#client, relations, (waiting) => {
      this.status = waiting;
    });
    this.status = status;
  }

  #finish(): string {
    return `${recordStep(this.#step)}\n${syncAccess}`;
  }

  async #commit(...work: string[]): Promise<void> {
    await this.#ifPending(() => commit(this.#client, block(...work)));
  }

  /** Runs `use` in a transaction, unless another caller has finished the step. */
  #ifPending<T>(use: () => Promise<T>): Promise<T | undefined> {
    return exclusively(this.#client, async () => {
      const { pending } = await readProgress(this.#client, [this.#step]);
      this.#attemptedAt = performance.now();
      return pending.length > 0 ? use() : undefined;
    });
  }
}
